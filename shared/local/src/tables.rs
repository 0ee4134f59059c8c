//! The owner's own tables, in the local store.

use anyhow::{Context, Result};
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::{AttributeDefinition, BillingMode, KeySchemaElement, KeyType};
use landfall_config::Config;
use landfall_config::sink::KeyAttribute;
use landfall_gateway::sinks::Handlers;

/// Creates those that are missing: the handlers', and those that a destination gives `local_keys`.
pub(crate) async fn create(client: &Client, config: &Config, handlers: &Handlers) -> Result<()> {
    for (name, handler) in handlers {
        let created = handler.create_local_tables(client).await;
        created.with_context(|| format!("the handler {name} cannot create its tables"))?;
    }
    let commits = config.destinations.values().filter_map(|destination| destination.sink.commit());
    for (table, key) in commits.flat_map(|commit| &commit.local_keys) {
        create_one(client, table, key).await.with_context(|| format!("cannot create the table {table}"))?;
    }
    Ok(())
}

async fn create_one(client: &Client, table: &str, key: &[KeyAttribute]) -> Result<()> {
    let mut request = client.create_table().table_name(table).billing_mode(BillingMode::PayPerRequest);
    for (KeyAttribute { name, kind }, role) in key.iter().zip([KeyType::Hash, KeyType::Range]) {
        let definition = AttributeDefinition::builder().attribute_name(name).attribute_type(kind.as_str().into());
        let element = KeySchemaElement::builder().attribute_name(name).key_type(role);
        request = request.attribute_definitions(definition.build()?).key_schema(element.build()?);
    }
    match request.send().await {
        Err(error) if !error.as_service_error().is_some_and(|it| it.is_resource_in_use_exception()) => {
            Err(error.into())
        }
        _ => Ok(()),
    }
}

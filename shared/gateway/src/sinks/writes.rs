//! The writes that a destination with `commit = true` answers with: DynamoDB's own JSON, checked.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use aws_sdk_dynamodb::types::{ConditionCheck, Delete, Put, TransactWriteItem, Update};
use landfall_config::sink::{Commit, table_name};
use landfall_providers::json;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::store::OWNERS_PREFIX;
use crate::store::typed_json::{Value, attributes};

/// A transaction takes 100, and the record and the watermark are two.
pub(super) const MAX_WRITES: usize = 98;
/// What a function may return. A transaction takes 4 MB, without JSON's own bytes.
pub(super) const MAX_ANSWER: usize = 6 * 1024 * 1024;
/// In Landfall's table, the last has an item deleted, and the others are the keys of the indexes of events.
const RESERVED: [&str; 5] = ["shard", "due", "received", "open", "expires"];

/// Where one destination may write.
pub(super) struct WriteRules {
    tables: Vec<String>,
    own_table: String,
}

/// An unknown key is refused, since a misspelt one would lose its writes in silence.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{\"writes\": [...]}")]
struct Answer {
    #[serde(default)]
    writes: Vec<HashMap<Kind, Fields>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
enum Kind {
    Put,
    Update,
    Delete,
    ConditionCheck,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct Fields {
    table_name: Option<String>,
    item: Option<Item>,
    key: Option<Item>,
    update_expression: Option<String>,
    condition_expression: Option<String>,
    expression_attribute_names: Option<HashMap<String, String>>,
    expression_attribute_values: Option<Item>,
    /// Nobody is there to return them to.
    #[serde(default, rename = "ReturnValuesOnConditionCheckFailure")]
    _return_values: IgnoredAny,
}

type Item = HashMap<String, Value>;

impl WriteRules {
    pub fn new(commit: &Commit, own_table: &str) -> Self {
        Self { tables: commit.tables.clone(), own_table: own_table.into() }
    }

    /// The writes of a whole `answer`. An empty one, or `null`, has none.
    pub fn read(&self, answer: &[u8]) -> Result<Vec<TransactWriteItem>> {
        let answer = json::without_mark(answer).trim_ascii();
        if answer.is_empty() || answer == b"null" {
            return Ok(Vec::new());
        }
        ensure!(answer.starts_with(b"{"), "the answer must be empty or {{\"writes\": [...]}}");
        let Answer { writes } = serde_json::from_slice(answer)
            .context("the answer's writes are malformed (each value needs its type, as in {\"S\": \"text\"})")?;
        ensure!(writes.len() <= MAX_WRITES, "the answer has {} writes; {MAX_WRITES} fit a transaction", writes.len());
        let check = |(index, write)| self.check(write).with_context(|| format!("write {}", index + 1));
        writes.into_iter().enumerate().map(check).collect()
    }

    fn check(&self, write: HashMap<Kind, Fields>) -> Result<TransactWriteItem> {
        let Ok([(kind, fields)]) = <[_; 1]>::try_from(Vec::from_iter(write)) else {
            bail!("it must have exactly one of Put, Update, Delete and ConditionCheck");
        };
        let table = match &fields.table_name {
            Some(name) => self.declared(name)?,
            None => &self.own_table,
        };
        if table_name(table) == self.own_table {
            check_own(&fields)?;
        }
        build(kind, table, fields)
    }

    /// The table as `tables` has it, since a bare name would not reach another account's.
    fn declared(&self, name: &str) -> Result<&String> {
        let same = self.tables.iter().find(|table| *table == name);
        (same.or(self.tables.iter().find(|table| table_name(table) == name)))
            .with_context(|| format!("the table {name:?} is not in the destination's tables"))
    }
}

/// Keeps a write to Landfall's own table away from Landfall's items and indexes.
fn check_own(fields: &Fields) -> Result<()> {
    let is_owners = |item: &Item| matches!(item.get("pk"), Some(Value::S(key)) if key.starts_with(OWNERS_PREFIX));
    ensure!(
        fields.item.iter().chain(&fields.key).all(is_owners),
        "in Landfall's table, pk must be a string that starts with {OWNERS_PREFIX:?}"
    );
    let expression = fields.update_expression.as_deref().unwrap_or_default();
    let words = expression.split(|c: char| !c.is_alphanumeric() && !"_#:.".contains(c));
    // Only the outermost attributes count.
    let updated = words.filter_map(|path| path.split('.').next()).map(|word| {
        fields.expression_attribute_names.as_ref().and_then(|names| names.get(word)).map_or(word, String::as_str)
    });
    let mut names = fields.item.iter().flat_map(HashMap::keys).map(String::as_str).chain(updated);
    match names.find(|name| RESERVED.contains(name)) {
        Some(name) => bail!("in Landfall's table, the attribute {name} is Landfall's own; give yours another name"),
        None => Ok(()),
    }
}

fn build(kind: Kind, table: &str, fields: Fields) -> Result<TransactWriteItem> {
    let Fields { item, key, update_expression, condition_expression, expression_attribute_names, .. } = fields;
    let values = fields.expression_attribute_values.map(attributes).transpose()?;
    macro_rules! with_the_rest {
        ($builder:expr) => {
            ($builder.table_name(table).set_condition_expression(condition_expression))
                .set_expression_attribute_names(expression_attribute_names)
                .set_expression_attribute_values(values)
                .build()?
        };
    }
    let write = TransactWriteItem::builder();
    let (item, key) = (item.map(attributes).transpose()?, key.map(attributes).transpose()?);
    let write = match (kind, item, key, update_expression) {
        (Kind::Put, item @ Some(_), None, None) => write.put(with_the_rest!(Put::builder().set_item(item))),
        (Kind::Update, None, key @ Some(_), Some(expression)) => {
            write.update(with_the_rest!(Update::builder().set_key(key).update_expression(expression)))
        }
        (Kind::Delete, None, key @ Some(_), None) => write.delete(with_the_rest!(Delete::builder().set_key(key))),
        (Kind::ConditionCheck, None, key @ Some(_), None) if condition_expression.is_some() => {
            write.condition_check(with_the_rest!(ConditionCheck::builder().set_key(key)))
        }
        (Kind::Put, ..) => bail!("Put takes Item, and no Key or UpdateExpression"),
        (Kind::Update, ..) => bail!("Update takes Key and UpdateExpression, and no Item"),
        (Kind::Delete, ..) => bail!("Delete takes Key, and no Item or UpdateExpression"),
        (Kind::ConditionCheck, ..) => bail!("ConditionCheck takes Key and ConditionExpression, and no Item"),
    };
    Ok(write.build())
}

//! Points a stack at a table and a bucket that already exist.

use serde_json::Value;

use super::policies;
use super::sections::{Sections, arn, reference, substitute};
use crate::plan::Adopted;

pub(super) fn apply(sections: &mut Sections, adopted: &Adopted) {
    let table_arn = policies::own_arn("dynamodb", "table/", &adopted.table);
    let bucket_arn = format!("arn:${{AWS::Partition}}:s3:::{}", adopted.bucket);
    for (id, name, its_arn) in [("Table", &adopted.table, table_arn), ("Bucket", &adopted.bucket, bucket_arn)] {
        sections.resources.remove(id);
        for entry in sections.resources.values_mut().chain(sections.outputs.values_mut()) {
            redirect(entry, id, name, &its_arn);
        }
    }
}

fn redirect(value: &mut Value, id: &str, name: &str, its_arn: &str) {
    if *value == reference(id) {
        *value = name.into();
    } else if *value == arn(id) {
        *value = substitute(its_arn);
    }
    match value {
        Value::String(text) => *text = text.replace(&format!("${{{id}.Arn}}"), its_arn),
        Value::Array(items) => items.iter_mut().for_each(|item| redirect(item, id, name, its_arn)),
        Value::Object(members) => members.values_mut().for_each(|member| redirect(member, id, name, its_arn)),
        _ => {}
    }
}

//! The JSON Schema of the rows that `--json` prints.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::audit::AuditRow;
use crate::backfill::{Fetched, Summary};
use crate::conflicts::ConflictRow;
use crate::cost::CostRow;
use crate::dead_letters::DeadLetterRow;
use crate::destinations::{DestinationDetails, DestinationSummary};
use crate::doctor::CheckRow;
use crate::drill::DrillRow;
use crate::listen::Copied;
use crate::register::{Subscribed, TestLog};
use crate::restore::ImportRow;
use crate::sources::SourceRow;
use crate::trial::TrialRow;
use crate::views::{Affected, EntityRow, EventDetails, EventRow, JobRow, ResetRow};

/// One schema whose `$defs` describe each row.
pub fn json_schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let rows = [
        generator.subschema_for::<EventRow>(),
        generator.subschema_for::<EventDetails>(),
        generator.subschema_for::<ConflictRow>(),
        generator.subschema_for::<Affected>(),
        generator.subschema_for::<ImportRow>(),
        generator.subschema_for::<JobRow>(),
        generator.subschema_for::<AuditRow>(),
        generator.subschema_for::<SourceRow>(),
        generator.subschema_for::<DestinationSummary>(),
        generator.subschema_for::<DestinationDetails>(),
        generator.subschema_for::<EntityRow>(),
        generator.subschema_for::<ResetRow>(),
        generator.subschema_for::<CheckRow>(),
        generator.subschema_for::<DrillRow>(),
        generator.subschema_for::<CostRow>(),
        generator.subschema_for::<DeadLetterRow>(),
        generator.subschema_for::<Subscribed>(),
        generator.subschema_for::<TestLog>(),
        generator.subschema_for::<Fetched>(),
        generator.subschema_for::<Summary>(),
        generator.subschema_for::<Copied>(),
        generator.subschema_for::<TrialRow>(),
    ];
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "A row that landfall --json prints",
        "anyOf": rows,
        "$defs": generator.definitions(),
    })
}

//! `-f json`: one object, at the end.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::Facts;
use crate::protocol::Outcome;

pub(super) fn write(outcome: &Outcome, facts: &Facts, out: &mut impl Write) -> io::Result<()> {
    let result =
        if outcome.answer.is_empty() { &facts.reports.join("\n") } else { &outcome.answer };
    let start = json!({"result": result, "chunks": facts.events});
    serde_json::to_writer_pretty(&mut *out, &with_summary(start, outcome, facts))?;
    writeln!(out)
}

/// `object`, followed by the fields that both JSON formats end with.
pub(super) fn with_summary(mut object: Value, outcome: &Outcome, facts: &Facts) -> Value {
    object["model"] = json!(Some(&facts.status.model).filter(|model| !model.is_empty()));
    object["session_id"] = json!(facts.session_id);
    object["stop_reason"] = json!(outcome.stop_reason);
    object["error"] = json!(outcome.error);
    object["usage"] = json!(outcome.usage);
    object["conversation_usage"] = json!(facts.status.usage);
    object["warnings"] = json!(facts.warnings);
    object["denied"] = json!(outcome.denied);
    object["receipt"] = json!(outcome.receipt);
    object["pending"] = json!(outcome.pending);
    object["pending_call"] = json!(outcome.pending_call);
    object
}

//! What hooks have to say, read from their exit codes and output.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::settings::Moment;
use crate::text;

const BLOCKING_CODE: i32 = 2;
/// Enough for a hook that hands back the largest file that can be written.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;
const MAX_TEXT_BYTES: usize = 20_000;

#[derive(Default)]
pub struct Exit {
    pub code: i32,
    pub stdout: String,
    pub is_stdout_cut: bool,
    pub stderr: String,
}

/// The sum of all the hooks that ran for one event.
#[derive(Default)]
pub struct Verdict {
    /// Why what was about to happen must not, or what is wrong with what did.
    pub objections: Vec<String>,
    /// Why the user must be asked first.
    pub doubt: Option<String>,
    pub allows: bool,
    pub updated_input: Option<Map<String, Value>>,
    /// For the model.
    pub context: Vec<String>,
    /// For the user.
    pub warnings: Vec<String>,
    /// Why the whole turn must end.
    pub halt: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Printed {
    r#continue: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    decision: Option<Decision>,
    reason: Option<String>,
    hook_specific_output: Option<Specific>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specific {
    permission_decision: Option<Decision>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Map<String, Value>>,
    additional_context: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Decision {
    #[serde(alias = "approve")]
    Allow,
    Ask,
    #[serde(alias = "block")]
    Deny,
}

impl Printed {
    fn objects(&self) -> bool {
        let specific = self.hook_specific_output.as_ref().and_then(|it| it.permission_decision);
        self.r#continue == Some(false)
            || matches!(specific.or(self.decision), Some(Decision::Deny | Decision::Ask))
    }
}

impl Verdict {
    /// Fails if the hook did, which is different from its objecting.
    pub fn add(&mut self, moment: Moment, exit: &Exit) -> Result<()> {
        let (stdout, blocks) = (exit.stdout.trim(), exit.code == BLOCKING_CODE);
        let is_json = stdout.starts_with('{') && (stdout.ends_with('}') || exit.is_stdout_cut);
        let printed = is_json.then(|| {
            ensure!(!exit.is_stdout_cut, "it is over {} MiB", MAX_OUTPUT_BYTES >> 20);
            text::check_json_size(stdout.as_bytes())?;
            Ok(serde_json::from_str::<Printed>(stdout)?)
        });
        match printed {
            Some(Ok(printed)) if exit.code == 0 || blocks || printed.objects() => {
                self.add_printed(printed, exit);
            }
            _ if blocks => self.add_printed(Printed::default(), exit),
            Some(Err(error)) => return Err(error).context("its output cannot be used"),
            _ if exit.code != 0 => {
                bail!("exit code {}. {}", exit.code, text::one_line(&exit.stderr, 300))
            }
            None if matches!(moment, Moment::SessionStart | Moment::UserPromptSubmit) => {
                self.context.extend(bounded(stdout));
            }
            _ => {}
        }
        Ok(())
    }

    fn add_printed(&mut self, printed: Printed, exit: &Exit) {
        let specific = printed.hook_specific_output.unwrap_or_default();
        let decision = specific.permission_decision.or(printed.decision);
        let reason = specific.permission_decision_reason.or(printed.reason);
        let reason = reason.as_deref().and_then(bounded);
        if decision == Some(Decision::Deny) || exit.code == BLOCKING_CODE {
            let reason = reason.filter(|_| decision == Some(Decision::Deny));
            let reason = reason.or_else(|| bounded(&exit.stderr)).or_else(|| bounded(&exit.stdout));
            self.objections.push(reason.unwrap_or("it gave no reason".into()));
        } else if decision == Some(Decision::Ask) {
            self.doubt = reason.or(Some("a hook asks for your approval".into()));
        }
        self.allows |= decision == Some(Decision::Allow);
        self.updated_input = specific.updated_input.or(self.updated_input.take());
        self.context.extend(specific.additional_context.as_deref().and_then(bounded));
        self.warnings.extend(printed.system_message.as_deref().and_then(bounded));
        if printed.r#continue == Some(false) {
            let reason = printed.stop_reason.as_deref().and_then(bounded);
            self.halt = reason.or(Some("it gave no reason".into()));
        }
    }

    pub fn objection(&self) -> Option<String> {
        Some(self.objections.join("\n")).filter(|_| !self.objections.is_empty())
    }

    /// The context, marked as not being the user's or the tool's own words.
    pub fn tagged_context(&self) -> Option<String> {
        tagged(&self.context.join("\n"))
    }
}

/// Marked as a hook's, for the model. None if it is empty.
pub fn tagged(context: &str) -> Option<String> {
    (!context.is_empty()).then(|| format!("<hook-context>\n{context}\n</hook-context>"))
}

/// None if it is blank.
fn bounded(said: &str) -> Option<String> {
    match said.trim() {
        "" => None,
        said if said.len() <= MAX_TEXT_BYTES => Some(said.into()),
        said => Some(format!("{}\n[The rest is cut.]", text::head(said, MAX_TEXT_BYTES))),
    }
}

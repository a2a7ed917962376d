//! `PreToolUse` and `PostToolUse`. Hooks see a call as Claude Code would show it.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::Hooks;
use super::settings::{Hook, Moment};
use super::verdict::Verdict;
use crate::agent::{Call, Effect, NextTool, Output};
use crate::protocol::{BACKGROUND_TASK, Denial};
use crate::rails::permission::matching;
use crate::text;

const SNIPPET: &str = "code";

impl Hooks {
    pub(super) async fn around_call(
        &self,
        call: &mut Call<'_>,
        next: NextTool<'_>,
    ) -> Result<Output> {
        let before = self.fire_for_call(Moment::PreToolUse, call, None).await?;
        self.check_halt()?;
        let mut output = match before.objection() {
            Some(reason) => self.refuse(call, reason),
            None => {
                if let Some(input) = &before.updated_input {
                    call.arguments = input.clone().into();
                }
                call.grant.approved |= before.allows && before.doubt.is_none();
                call.grant.doubt = before.doubt.clone();
                next.run(call).await?
            }
        };
        let mut notes = Vec::from_iter(before.tagged_context());
        if !output.is_error {
            notes.extend(self.review(call, &output).await);
        }
        notes.iter().for_each(|note| output.content.extend(["\n\n", note]));
        Ok(output)
    }

    fn refuse(&self, call: &Call<'_>, reason: String) -> Output {
        let reason = format!("a hook refused it: {reason}");
        let output = Output::error(format!("Not run: {reason}"));
        let (tool, subject) = (call.name.clone(), call.subject());
        self.turn.lock().denied.push(Denial { tool, subject, reason, allow_with: None });
        output
    }

    /// What the model must hear from the hooks that follow a call. The call has happened, so its
    /// result stands even if they are interrupted.
    async fn review(&self, call: &Call<'_>, output: &Output) -> Vec<String> {
        if self.hooks_for(Moment::PostToolUse, call).is_empty() {
            return Vec::new();
        }
        let written = contents_written_by(call);
        let fired = self.fire_for_call(Moment::PostToolUse, call, Some(output)).await;
        let verdict = fired.unwrap_or_default();
        let reformatted = (contents_written_by(call) != written)
            .then(|| "A hook then changed the file. Read it before you change it again.".into());
        let complaint =
            verdict.objection().map(|complaint| format!("A hook reports:\n{complaint}"));
        if let Some(complaint) = &complaint {
            call.turn.agent.inform(text::one_line(complaint, 200));
        }
        [reformatted, complaint, verdict.tagged_context()].into_iter().flatten().collect()
    }

    async fn fire_for_call(
        &self,
        moment: Moment,
        call: &Call<'_>,
        output: Option<&Output>,
    ) -> Result<Verdict> {
        let hooks = self.hooks_for(moment, call);
        if hooks.is_empty() {
            return Ok(Verdict::default());
        }
        let mut details = json!({
            "tool_name": call.tool()?.claude_name().unwrap_or(call.name.clone()),
            "tool_input": tool_input(call),
            "tool_use_id": call.id,
        });
        if let Some(output) = output {
            details["tool_response"] = tool_response(output, &details["tool_input"]);
        }
        let handlers: Vec<_> = hooks.iter().map(|hook| &hook.handler).collect();
        let mut verdict = self.fire(call.turn, moment, &handlers, details).await?;
        // A hook that allows `git status` has not allowed `git status; rm -r src`.
        let mut conditions = hooks.iter().filter_map(|hook| hook.condition.as_ref());
        verdict.allows &= conditions.all(|rule| matching::cover(rule, call, &self.runner.places));
        if call.name == SNIPPET && hooks.iter().any(|hook| !hook.matches(moment, &[SNIPPET])) {
            // A guard on commands may stop a snippet, but can neither approve nor rewrite one.
            verdict.allows = false;
            if verdict.updated_input.take().is_some() {
                verdict.doubt.get_or_insert("a hook would rewrite it as a command".into());
            }
        } else if let Some(input) = verdict.updated_input.as_mut().filter(|_| call.name == SNIPPET)
        {
            input.shift_remove("command");
        }
        Ok(verdict)
    }

    /// None for a call that cannot run as it is.
    fn hooks_for(&self, moment: Moment, call: &Call<'_>) -> Vec<&Hook> {
        let Ok(tool) = call.effects().and(call.tool()) else { return Vec::new() };
        let claude_name = tool.claude_name();
        let mut names = vec![&*call.name, claude_name.as_deref().unwrap_or(&call.name)];
        // A snippet is a command by another name, and must not pass a guard on commands.
        if call.name == SNIPPET && moment == Moment::PreToolUse {
            names.extend(["bash", "Bash"]);
        }
        if call.name == BACKGROUND_TASK && moment == Moment::PreToolUse {
            names.extend(["task", "Task"]);
        }
        let is_met = |rule| matching::touch(rule, call, &self.runner.places);
        let hooks = self.all.iter().filter(|hook| hook.matches(moment, &names));
        hooks.filter(|hook| hook.condition.as_ref().is_none_or(is_met)).collect()
    }
}

/// Tools accept relative paths and second names for their parameters. A guard must not be passed
/// by either, so it is shown the one form that it knows.
fn tool_input(call: &Call<'_>) -> Value {
    let mut input = call.arguments.clone();
    let (name, alias, value) = match (&*call.name, call.effects().unwrap_or_default().pop()) {
        (
            "read_file" | "edit_file" | "write_file",
            Some(Effect::Read(path) | Effect::Write(path)),
        ) => ("file_path", "path", path.to_string_lossy().into()),
        ("bash" | SNIPPET, Some(Effect::Run { command, .. })) => ("command", "cmd", command),
        _ => return input,
    };
    if let Some(fields) = input.as_object_mut() {
        fields.shift_remove(alias);
        fields.insert(name.into(), value.into());
    }
    input
}

fn tool_response(output: &Output, input: &Value) -> Value {
    match (output.exit_code, input.get("file_path")) {
        (Some(_), _) => json!({"stdout": output.content, "stderr": "", "interrupted": false}),
        (_, Some(path)) => json!({"filePath": path, "success": true, "content": output.content}),
        _ => json!({"content": output.content}),
    }
}

fn contents_written_by(call: &Call<'_>) -> Vec<Option<blake3::Hash>> {
    let hash = |path: PathBuf| std::fs::read(path).ok().map(|bytes| blake3::hash(&bytes));
    let effects = call.effects().unwrap_or_default().into_iter();
    effects
        .filter_map(|effect| if let Effect::Write(path) = effect { Some(hash(path)) } else { None })
        .collect()
}

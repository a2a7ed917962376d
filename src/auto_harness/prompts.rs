//! What each stage is asked.

use serde_json::{Value, json};

use super::experience::Experience;
use super::report;
use super::settings::Settings;
use super::state::{Progress, Scope, State};
use super::task::Task;
use crate::text;

const MAX_DIFF_BYTES: usize = 30_000;
const MAX_EXCERPT_BYTES: usize = 1500;
const NO_GOAL: &str = "Find the most valuable small improvements to this project.";
pub const CONCLUDE: &str =
    "Make no more calls. Give your final reply now, briefly, from what you know.";

pub fn gaps(subject: &str) -> String {
    let subject = if subject.is_empty() { "the best projects of its kind" } else { subject };
    format!("Research only: find and rank this project's gaps, with regard to: {subject}")
}

pub fn assess(state: &State, settings: &Settings) -> String {
    format!(
        "Assess this project for the goal below. Nobody can be asked, and this checkout is thrown \
         away, so change nothing. Reply with a report in Markdown: what is there now, with paths \
         and evidence; what is missing or wrong; and what to do, most valuable first. If the goal \
         only asks for research, your report is the final result, so make it complete. Say what \
         you could not check.{}{}{}",
        language(settings),
        goal(state),
        gates(state),
    )
}

pub fn plan(state: &State, lessons: &[Experience], settings: &Settings) -> String {
    format!(
        "Plan the goal below as at most {} tasks; fewer is better. Change nothing. Each task \
         becomes a pull request of its own, made from this same commit by someone who sees only \
         its description. So no task may depend on another, and each must pass the gates alone. \
         A topic is a short imperative line. If the goal only asks for research or a report, or \
         nothing needs changing, give no tasks.{}{}{}{}{}{}",
        settings.budget.tasks,
        language(settings),
        goal(state),
        gates(state),
        immutable(state),
        tagged("assessment", state.assessment.as_deref().unwrap_or_default()),
        recalled(lessons),
    )
}

pub fn plan_schema() -> Value {
    let files = json!({"type": "array", "items": {"type": "string"}});
    list_schema("tasks", json!({"description": {"type": "string"}, "files": files}), "description")
}

pub fn implement(
    state: &State,
    index: usize,
    troubles: &[String],
    lessons: &[Experience],
    settings: &Settings,
) -> String {
    let task = &state.tasks()[index];
    let troubles: Vec<_> = troubles.iter().map(|it| text::tail(it, MAX_EXCERPT_BYTES)).collect();
    let begun =
        if task.tree.is_some() { "Some work is done already; see `git status`." } else { "" };
    format!(
        "{}\n\nDo this task, with tests where they fit. Nobody can be asked. Leave your changes \
         uncommitted and leave no stray files: what you have written here is checked and \
         committed for you, except for what git ignores and tools' own folders, such as \
         node_modules. End with a few lines for the pull request, on what changed and \
         why.{}{}{}{}{}{}",
        task.task.in_full(),
        language(settings),
        if state.scope == Scope::Implement { String::new() } else { gates(state) },
        immutable(state),
        tagged("failed-installs", &troubles.join("\n\n")),
        recalled(lessons),
        tagged("earlier-tries", &format!("{begun}\n{}", retry(task))),
    )
}

pub fn retry(task: &Progress) -> String {
    task.objections.join("\n\n")
}

pub fn go_on(task: &Progress) -> String {
    let start = "Go on with the task. Your changes are kept, but what you left running has ended.";
    format!("{start}\n\n{}", retry(task)).trim_end().into()
}

pub fn unfinished(why: &str) -> String {
    let why = why.split(';').next().unwrap_or_default();
    format!("You did not finish: {why}. Go on, and end with a reply that makes no call.")
}

pub fn strays(folders: &str) -> String {
    format!(
        "What is changed in another git repository cannot be committed: {folders}. Take back a \
         change in a submodule, and remove the .git of a folder that you made."
    )
}

pub fn removed(files: &str) -> String {
    format!(
        "The checks see only what will be committed, so these files were removed first: {files}. \
         Either git ignores them, or earlier checks made them. To have a file that a check makes \
         committed, write or touch it."
    )
}

pub fn touched(files: &str, base: &str) -> String {
    format!(
        "You have changed files that are immutable: {files}. Put them back as they are in commit \
         {base}, delete any that are new, and do the task without changing them."
    )
}

pub fn review(task: &Task, diff: &str, objections: &[String]) -> String {
    let cut = if diff.len() > MAX_DIFF_BYTES { "\n[The rest is left out.]" } else { "" };
    format!(
        "Review an attempt at the task below, which keeps failing. The files here are as the \
         attempt left them; change none. Find the real cause, which may be the whole approach, and \
         reply with short, exact advice. A check must never be weakened or skipped.{}{}{}",
        tagged("task", &task.in_full()),
        tagged("diff", &format!("{}{cut}", text::head(diff, MAX_DIFF_BYTES))),
        tagged("failures", &objections.join("\n\n")),
    )
}

pub fn advice(review: &str) -> String {
    format!("A reviewer who has seen only your diff and the failures advises:\n\n{review}")
}

pub fn learn(state: &State, settings: &Settings) -> String {
    let describe = |task: &Progress| {
        let commands = task.receipt.lines().join("\n");
        let (account, failures) = (&task.account, retry(task));
        let [account, failures] = [account, &failures].map(|it| text::tail(it, MAX_EXCERPT_BYTES));
        let (topic, standing) = (&task.task.topic, report::standing(state, task));
        tagged("task", &format!("{topic}: {standing}\n{commands}\n{account}\n{failures}"))
    };
    format!(
        "Record lessons from the tasks below: at most three things about this project that would \
         save the next run time or a failure. Give none rather than an obvious one. Make no \
         calls.{}{}",
        language(settings),
        state.tasks().iter().map(describe).collect::<String>(),
    )
}

pub fn lessons_schema() -> Value {
    list_schema("lessons", json!({"summary": {"type": "string"}}), "summary")
}

/// An object with one list, of items that have a topic and these `properties`.
fn list_schema(list: &str, mut properties: Value, required: &str) -> Value {
    properties["topic"] = json!({"type": "string", "pattern": "\\S"});
    let item = json!({"type": "object", "required": ["topic", required], "properties": properties});
    json!({"type": "object", "required": [list], "properties": {list: {"type": "array", "items": item}}})
}

/// Nothing, if there is no content.
fn tagged(tag: &str, content: &str) -> String {
    match content.trim() {
        "" => String::new(),
        content => format!("\n\n<{tag}>\n{content}\n</{tag}>"),
    }
}

fn language(settings: &Settings) -> String {
    match settings.language.as_deref() {
        None => " Write in the language of the goal or task.".into(),
        Some("cn" | "zh") => " Write in Chinese.".into(),
        Some("en") => " Write in English.".into(),
        Some(other) => format!(" Write in this language: {other}."),
    }
}

fn goal(state: &State) -> String {
    tagged("goal", state.goal.as_deref().unwrap_or(NO_GOAL))
}

fn gates(state: &State) -> String {
    let required = state.standards.gates.iter().filter(|gate| gate.required);
    tagged(
        "gates-that-must-pass",
        &required.map(|gate| format!("{}\n", gate.command)).collect::<String>(),
    )
}

fn immutable(state: &State) -> String {
    tagged("files-that-must-not-change", &state.standards.immutable.join("\n"))
}

fn recalled(lessons: &[Experience]) -> String {
    let line = |it: &Experience| {
        let details = text::tail(&it.details, MAX_EXCERPT_BYTES / 5);
        text::one_line(&format!("- {}: {}: {} {details}", it.kind, it.topic, it.summary), 900)
            + "\n"
    };
    tagged("notes-from-earlier-runs", &lessons.iter().map(line).collect::<String>())
}

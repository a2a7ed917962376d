//! What people read of a run, in Markdown. The results come from the state, never from a model.

use std::path::Path;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::experience::Experience;
use super::gates::Gate;
use super::publish::Outlet;
use super::state::{Progress, Scope, State};
use crate::protocol::{CommandRun, Stop, StopReason};
use crate::text::{self, counted, fenced, one_line};

pub const NO_GATES: &str =
    "no gates were found; name a gate file in ci_gate.config_path, or pass --verify COMMAND";
/// GitHub takes 65,536 characters for a whole body.
const MAX_PART_BYTES: usize = 15_000;

pub fn opening(state: &State, outlet: Option<&Outlet>) -> String {
    let State { id, repository, base, standards, .. } = state;
    let name =
        |gate: &Gate| one_line(&gate.command, 80) + if gate.required { "" } else { " (optional)" };
    let gates: Vec<_> = standards.gates.iter().map(name).collect();
    let gates = if gates.is_empty() { "none".into() } else { gates.join("; ") };
    let publishing = match outlet {
        None => "nothing is pushed".into(),
        Some(Outlet { remote, forge: None }) => {
            format!(
                "pushes to {}, which is not on GitCode or GitHub: no pull requests",
                remote.name
            )
        }
        Some(Outlet { remote, forge: Some(forge) }) => {
            format!("pushes to {}, with pull requests for {}", remote.name, forge.describe())
        }
    };
    let commit = text::head(&base.commit, 10);
    format!(
        "Run {id} in {repository}, from {} at {commit}\nGates: {gates}\nPublishing: {publishing}",
        base.branch
    )
}

pub fn spending(state: &State) -> String {
    let is_guess = state.spent.usage.requests > 0 && state.spent.usage.cost_usd.is_none();
    format!(
        "{:.0} s · {}${:.2}",
        state.seconds,
        if is_guess { "~" } else { "" },
        state.spent.dollars
    )
}

/// The first and the last lines of a command's output, in one.
pub fn gist(output: &str) -> String {
    let (first, rest) = output.split_once('\n').unwrap_or((output, ""));
    format!("{} {}", one_line(first, 200), one_line(text::tail(rest, 400), 400)).trim_end().into()
}

/// How a task stands, in a line.
pub fn standing(state: &State, task: &Progress) -> String {
    let mut parts = vec![match task.verdict {
        None if task.conversation.is_some() => "begun".into(),
        None => "not begun".into(),
        Some(StopReason::Done) if is_unchecked(state) => "done, but not checked".into(),
        Some(StopReason::Done) => format!("passed at try {}", task.tries),
        Some(_) => "failed".to_owned(),
    }];
    if let Some(error) = &task.error {
        let but = if task.verdict == Some(StopReason::Done) { ", but not published" } else { "" };
        parts[0] += &format!("{but}: {}", one_line(error, 600));
    }
    let place = if task.is_pushed { "pushed" } else { "local" };
    parts.extend(task.branch.iter().map(|branch| format!("{place} branch `{branch}`")));
    parts.extend(task.pull_request.clone());
    parts.join("; ")
}

fn is_unchecked(state: &State) -> bool {
    state.scope == Scope::Implement || !state.standards.gates.iter().any(|gate| gate.required)
}

pub fn first_failure(state: &State) -> Result<()> {
    let failed: Vec<_> = state.tasks().iter().filter(|task| task.error.is_some()).collect();
    let Some(first) = failed.first() else { return Ok(()) };
    let reason = first.verdict.filter(|verdict| *verdict != StopReason::Done);
    let (all, cause) =
        (counted(state.tasks().len(), "task"), first.error.as_deref().unwrap_or_default());
    let message = format!("{} of {all} failed: {cause}", failed.len());
    bail!(Stop::new(reason.unwrap_or(StopReason::Error), message))
}

pub fn plan(state: &State) -> String {
    let item = |(task, number): (&Progress, usize)| {
        format!("{number}. {}\n\n", task.task.in_full().replace('\n', "\n   "))
    };
    match state.tasks() {
        [] => "The plan has no tasks.\n\n".into(),
        tasks => tasks.iter().zip(1..).map(item).collect(),
    }
}

pub fn summary(state: &State, folder: &Path) -> String {
    let mut report = String::new();
    if state.tasks().is_empty() {
        report.extend(state.assessment.iter().map(|it| format!("{}\n\n", it.trim_end())));
    }
    if matches!(state.scope, Scope::Plan | Scope::DryRun) && state.tasks.is_some() {
        report += &plan(state);
    } else {
        for (index, task) in state.tasks().iter().enumerate() {
            report += &format!(
                "{}. {}: {}",
                index + 1,
                one_line(&task.task.topic, 80),
                standing(state, task)
            );
            if task.error.is_some() {
                report += &format!("; see {}", file_name(index));
            }
            report += "\n";
        }
    }
    let mut lines =
        vec![format!("Used {}. The run's files are in {}", spending(state), folder.display())];
    if !state.is_finished {
        lines.push(format!("Go on with: agent auto-harness --resume {}", state.id));
    }
    format!("{}\n\n{}", report.trim_end(), lines.join("\n")).trim_start().into()
}

/// `runs` are those of the gates, in order.
pub fn gates(gates: &[Gate], runs: &[CommandRun]) -> String {
    let line = |(index, gate): (usize, &Gate)| {
        let result = match runs.get(index).map(|run| run.exit_code) {
            Some(Some(0)) => "passed".into(),
            Some(Some(code)) => format!("FAILED, exit {code}"),
            Some(None) => "FAILED, did not end".into(),
            None => "not run".to_owned(),
        };
        let optional = if gate.required { "" } else { " (optional)" };
        format!(
            "{}{optional}: {result}\n  $ {}\n",
            one_line(&gate.name, 40),
            one_line(&gate.command, 300)
        )
    };
    match gates {
        [] => "There are no gates, so nothing has checked this change.".into(),
        _ => fenced(
            "",
            text::head(&gates.iter().enumerate().map(line).collect::<String>(), MAX_PART_BYTES),
        ),
    }
}

pub fn commit_message(state: &State, index: usize) -> String {
    let task = &state.tasks()[index];
    let warning = match &task.error {
        Some(error) => format!("Unfinished: {error}"),
        None if is_unchecked(state) => "No gate has checked this.".into(),
        None => String::new(),
    };
    let title = task.task.title();
    let about =
        if title.ends_with('…') { task.task.in_full() } else { task.task.description.clone() };
    let parts = [title, warning, about];
    let parts: Vec<_> =
        parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
    text::inert(&parts.join("\n\n")).into_owned() + "\n"
}

/// What a model wrote comes last, where nothing in it can hide the results.
pub fn pull_request(state: &State, index: usize) -> String {
    let task = &state.tasks()[index];
    format!(
        "## Gates\n\n{}\n\n## Receipt\n\n{}\n\n## Task\n\n{}\n\n## The model's account\n\n{}\n",
        gates(&state.standards.gates, &task.receipt.checks),
        fenced("", &task.receipt.lines().join("\n")),
        text::head(&task.task.in_full(), MAX_PART_BYTES),
        text::head(task.account.trim(), MAX_PART_BYTES),
    )
}

pub fn file_name(index: usize) -> String {
    format!("task-{}.md", index + 1)
}

pub fn of_task(state: &State, index: usize) -> String {
    let task = &state.tasks()[index];
    let mut report = format!("# {}\n\n{}\n\n", task.task.title(), standing(state, task));
    if let Some(id) = &task.conversation {
        report += &format!("Read the conversation with `agent sessions show {id}`.\n\n");
    }
    if !task.objections.is_empty() {
        report +=
            &format!("## What was wrong last\n\n{}\n\n", fenced("", &task.objections.join("\n\n")));
    }
    report + &pull_request(state, index)
}

pub fn history(runs: &[State], limit: usize) -> String {
    let entry = |run: &State| {
        let State { id, repository, .. } = run;
        let unfinished = if run.is_finished { "" } else { " · unfinished" };
        let mut entry = format!("- {id} · {repository} · {}{unfinished}\n", spending(run));
        entry.extend(run.goal.iter().map(|goal| format!("  - goal: {}\n", one_line(goal, 100))));
        for task in run.tasks() {
            entry += &format!("  - {}: {}\n", one_line(&task.task.topic, 80), standing(run, task));
        }
        entry
    };
    if runs.is_empty() {
        "There have been no runs.".into()
    } else {
        runs.iter().take(limit).map(entry).collect()
    }
}

pub fn experiences(experiences: &[Experience]) -> String {
    let zone = TimeZone::system();
    let entry = |it: &Experience| {
        let at = Timestamp::from_second(it.timestamp as i64).unwrap_or_default();
        let day = zone.to_datetime(at).date();
        let link = if it.summary.contains(&it.pr_url) { "" } else { &it.pr_url };
        let summary = if it.summary.is_empty() { &it.outcome } else { &it.summary };
        one_line(&format!("- {day} · {} · {}: {summary} {link}", it.kind, it.topic), 500) + "\n"
    };
    match experiences {
        [] => "No experience was found.".into(),
        _ => experiences.iter().map(entry).collect(),
    }
}

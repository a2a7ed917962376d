//! One change to make, as a user or the planner describes it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Host;
use super::document::Fields;
use crate::config::read_json;
use crate::text;

const MAX_TASKS: usize = 1000;
const SLUG_CHARS: usize = 40;
const TITLE_COLUMNS: usize = 120;
const COMMIT_TYPES: &str = "build chore ci docs feat fix perf refactor revert style test";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub topic: String,
    pub description: String,
    pub files: Vec<String>,
}

impl Task {
    /// Its first line is the topic.
    pub fn from_typed(typed: &str) -> Self {
        let (topic, rest) = typed.trim().split_once('\n').unwrap_or((typed, ""));
        Self { topic: topic.trim().into(), description: rest.trim().into(), files: Vec::new() }
    }

    pub fn read_all(file: &Path, host: &Host) -> Result<Vec<Self>> {
        let shown = file.display();
        let value: Value =
            read_json(file)?.with_context(|| format!("{shown} is missing or empty"))?;
        let value = if value.get("tasks").is_some() { value } else { json!({"tasks": value}) };
        let tasks = Self::all_in(&Fields::new(&value, file, host)?)?;
        ensure!(!tasks.is_empty(), "{shown} has no task; write one like {{\"topic\": \"Fix…\"}}");
        Ok(tasks)
    }

    pub fn all_in(plan: &Fields<'_>) -> Result<Vec<Self>> {
        let tasks = plan.sections("tasks")?;
        ensure!(tasks.len() <= MAX_TASKS, plan.fault("tasks", &format!("{MAX_TASKS} at most")));
        let read = |task: Fields<'_>| {
            let task = task.expecting("topic description files");
            Ok(Self {
                topic: task.text("topic")?.ok_or_else(|| task.fault("topic", "given"))?,
                description: task.text("description")?.unwrap_or_default(),
                files: task.texts("files")?,
            })
        };
        tasks.into_iter().map(read).collect()
    }

    /// For a branch's name. Letters of any script stay, so that a Chinese topic can be told by it.
    pub fn slug(&self) -> String {
        let topic = self.topic.to_lowercase();
        let words = topic.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let slug: String = words.collect::<Vec<_>>().join("-").chars().take(SLUG_CHARS).collect();
        if slug.is_empty() { "task".into() } else { slug.trim_end_matches('-').into() }
    }

    /// Of the commit and the pull request.
    pub fn title(&self) -> String {
        let kind = self.topic.split_once(':').and_then(|(start, _)| start.split(['(', '!']).next());
        let has_prefix = kind.is_some_and(|kind| text::is_among(kind, COMMIT_TYPES));
        let prefix = if has_prefix { "" } else { "fix(auto-harness): " };
        text::one_line(&format!("{prefix}{}", self.topic), TITLE_COLUMNS)
    }

    pub fn in_full(&self) -> String {
        let mut text = format!("{}\n\n{}", self.topic, self.description).trim_end().to_owned();
        if !self.files.is_empty() {
            text += &format!("\n\nFiles: {}", self.files.join(", "));
        }
        text
    }
}

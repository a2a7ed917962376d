//! What runs have learnt, a line of JSON each, in the fields that OpenJiuWen wrote.

use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use clap::Subcommand;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Host;
use super::report;
use super::settings::Settings;
use super::state::State;
use crate::os::files::{create_private_folder, private_options};
use crate::protocol::StopReason;
use crate::text;

const FILE: &str = "experiences.jsonl";
/// A line with none is OpenJiuWen's.
const VERSION: u32 = 1;
const MAX_LESSONS: usize = 3;
const MAX_DETAIL_BYTES: usize = 2000;
const MAX_FILES: usize = 50;
/// Words that would make any two English texts look related.
const FILLERS: &str =
    "a an and are as at be by for from in is it of on or so that the this to with";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Experience {
    version: u32,
    /// A later line takes the place of an earlier one with the same id.
    id: String,
    /// In seconds since 1970.
    pub timestamp: f64,
    #[serde(rename = "type")]
    pub kind: String,
    pub topic: String,
    pub summary: String,
    pub outcome: String,
    pub details: String,
    pub pr_url: String,
    files_changed: Vec<String>,
    pub repository: String,
}

#[derive(Subcommand)]
pub enum Recall {
    /// List the latest
    List {
        /// Only those of this kind
        #[arg(long = "type", value_parser = ["optimization", "failure", "insight"])]
        kind: Option<String>,
        /// How many to show
        #[arg(long, value_name = "COUNT", default_value_t = 10)]
        limit: usize,
    },
    /// Find those that have these words, best first
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many to show
        #[arg(long, value_name = "COUNT", default_value_t = 10)]
        limit: usize,
    },
}

impl Recall {
    pub fn select(self, mut all: Vec<Experience>) -> Vec<Experience> {
        let (mut selected, limit) = match self {
            Self::List { kind, limit } => {
                all.retain(|it| kind.as_ref().is_none_or(|kind| it.kind == *kind));
                (all, limit)
            }
            Self::Search { query, limit } => (best_for(&query.join(" "), all), limit),
        };
        selected.truncate(limit);
        selected
    }
}

impl Experience {
    fn new(state: &State, name: String, kind: &str) -> Self {
        Self {
            version: VERSION,
            id: format!("{}-{name}", state.id),
            timestamp: jiff::Timestamp::now().as_duration().as_secs_f64(),
            kind: kind.into(),
            repository: state.repository.clone(),
            ..Self::default()
        }
    }

    /// The facts, as the program saw them.
    pub fn of_task(state: &State, index: usize) -> Self {
        let task = &state.tasks()[index];
        let has_passed = task.verdict == Some(StopReason::Done);
        let (kind, outcome) =
            if has_passed { ("optimization", "success") } else { ("failure", "failed") };
        let details = if has_passed { task.account.clone() } else { task.objections.join("\n") };
        let files = task.receipt.files.iter().take(MAX_FILES);
        Self {
            topic: task.task.topic.clone(),
            summary: report::standing(state, task),
            outcome: outcome.into(),
            details: text::tail(&details, MAX_DETAIL_BYTES).into(),
            pr_url: task.pull_request.clone().unwrap_or_default(),
            files_changed: files.map(|file| file.path.clone()).collect(),
            ..Self::new(state, (index + 1).to_string(), kind)
        }
    }

    /// Those in the model's `answer`.
    pub fn lessons(state: &State, answer: &str) -> Result<Vec<Self>> {
        let answer: Value = serde_json::from_str(answer)?;
        let field = |lesson: &Value, name: &str| {
            text::head(lesson[name].as_str().unwrap_or_default(), MAX_DETAIL_BYTES).to_owned()
        };
        let lessons = answer["lessons"].as_array().into_iter().flatten().take(MAX_LESSONS);
        let read = |(lesson, number)| Self {
            topic: field(lesson, "topic"),
            summary: field(lesson, "summary"),
            ..Self::new(state, format!("lesson-{number}"), "insight")
        };
        Ok(lessons.zip(1..).map(read).collect())
    }
}

pub fn record(settings: &Settings, experiences: &[Experience]) -> Result<()> {
    let file = settings.experience_dir.join(FILE);
    let append = || {
        create_private_folder(&settings.experience_dir)?;
        let mut open = private_options().create(true).append(true).open(&file)?;
        crate::os::lock::take(&open)?;
        // A line that a crash has cut short must not take the next one with it.
        let is_cut = std::fs::read(&file)?.last().is_some_and(|byte| *byte != b'\n');
        let mut lines = String::from(if is_cut { "\n" } else { "" });
        for experience in experiences {
            lines += &(serde_json::to_string(experience)? + "\n");
        }
        open.write_all(lines.as_bytes())
    };
    append().with_context(|| format!("cannot write {}", file.display()))
}

pub fn newest_first(settings: &Settings, host: &Host) -> Result<Vec<Experience>> {
    let mut files = vec![
        settings.older_folder.join("experience").join(FILE),
        settings.experience_dir.join(FILE),
    ];
    files.dedup();
    let mut all = Vec::new();
    for file in files {
        let shown = file.display();
        let text = match std::fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            bytes => text::decode_source(&bytes.with_context(|| format!("cannot read {shown}"))?)
                .to_string(),
        };
        let lines = || text.lines().filter(|line| !line.trim().is_empty());
        let before = all.len();
        all.extend(lines().filter_map(parse));
        if let skipped @ 1.. = lines().count() - (all.len() - before) {
            let skipped = text::counted(skipped, "line");
            host.warn(format!("{shown}: skipping {skipped}, damaged or from a newer release"));
        }
    }
    let mut seen = HashSet::new();
    all.reverse();
    all.retain(|it| it.id.is_empty() || seen.insert(it.id.clone()));
    all.sort_by(|a, b| b.timestamp.total_cmp(&a.timestamp));
    Ok(all)
}

fn parse(line: &str) -> Option<Experience> {
    let mut value: Value = serde_json::from_str(line).ok()?;
    value.as_object_mut()?.retain(|_, field| !field.is_null());
    Experience::deserialize(&value).ok().filter(|it| it.version <= VERSION)
}

/// Those that share a word with `query`, best first. A rare word counts for more.
pub fn best_for(query: &str, all: Vec<Experience>) -> Vec<Experience> {
    let asked = text::query_terms(query).into_iter().filter(|term| !text::is_among(term, FILLERS));
    let asked: HashSet<_> = asked.collect();
    let shared = |it: &Experience| -> HashSet<String> {
        let files = it.files_changed.join(" ");
        let whole = [&it.topic, &it.summary, &it.details, &files].map(String::as_str);
        text::document_terms(&whole.join(" "))
            .into_iter()
            .filter(|term| asked.contains(term))
            .collect()
    };
    let matches: Vec<_> = all.iter().map(shared).collect();
    let mut counts = HashMap::<&str, f64>::new();
    matches.iter().flatten().for_each(|term| *counts.entry(term).or_default() += 1.0);
    let rarity = |term: &String| (1.0 + matches.len() as f64 / counts[term.as_str()]).ln();
    let scores =
        matches.iter().map(|terms| (terms.iter().map(rarity).sum::<f64>() * 1000.0) as u64);
    let mut ranked: Vec<_> = scores.zip(all).filter(|(score, _)| *score > 0).collect();
    ranked.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    ranked.into_iter().map(|(_, experience)| experience).collect()
}

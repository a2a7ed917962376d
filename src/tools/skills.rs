//! `skill_tool` and `list_skill`. The system prompt names the skills, and these give the rest.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{Agent, Call, Effect, Output, TypedTool};
use crate::config::{Places, read_text};
use crate::definitions::{self, Definition, Values};
use crate::protocol::Message;
use crate::text;

const MAX_PROMPT_BYTES: usize = 8000;
const MAX_LIST_BYTES: usize = 16_000;
const MAX_FILE_BYTES: usize = 128 << 10;

pub struct Skills {
    pub places: Arc<Places>,
    pub all: Vec<Definition>,
}

impl Skills {
    /// The section of the system prompt, if there are any skills.
    pub fn prompt(&self) -> Option<String> {
        let lines = self.for_model().map(Definition::line);
        let (lines, left_out) = definitions::within(lines, MAX_PROMPT_BYTES);
        let rest = match left_out {
            0 => String::new(),
            _ => format!("\nFind {left_out} more with list_skill."),
        };
        (!lines.is_empty()).then(|| {
            format!(
                "When one of these skills fits the task, first read it with skill_tool \
                 (skill_name), then follow it.\n{lines}{rest}"
            )
        })
    }

    pub fn values<'a>(&'a self, agent: &'a Agent, arguments: &'a str) -> Values<'a> {
        Values { arguments, project: &self.places.project_root, session_id: &agent.session_id }
    }

    /// The names of the skills that the model has asked for in these messages.
    pub fn read_in(&self, messages: &[Arc<Message>]) -> BTreeSet<&str> {
        let calls = messages.iter().flat_map(|message| match &**message {
            Message::Assistant(reply) => reply.calls.as_slice(),
            _ => &[],
        });
        calls
            .filter(|call| call.name == SkillTool::NAME)
            .filter_map(|call| serde_json::from_str::<SkillArgs>(&call.arguments).ok())
            .filter_map(|args| Some(self.find(&args.skill_name).ok()?.name.as_str()))
            .collect()
    }

    fn for_model(&self) -> impl Iterator<Item = &Definition> + Clone {
        self.all.iter().filter(|skill| skill.is_for_model())
    }

    fn find(&self, name: &str) -> Result<&Definition> {
        definitions::find(self.for_model(), |skill| &skill.name, "skill", name)
    }
}

pub struct SkillTool(pub Arc<Skills>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillArgs {
    #[serde(alias = "skill", alias = "name")]
    skill_name: String,
    /// Another file in the skill's folder
    #[serde(default)]
    relative_file_path: String,
    #[serde(default)]
    #[schemars(extend("unlisted" = true))]
    args: String,
}

impl SkillArgs {
    /// None for the skill's own instructions.
    fn other_file(&self, skill: &Definition) -> Result<Option<PathBuf>> {
        match self.relative_file_path.as_str() {
            "" | "SKILL.md" => Ok(None),
            relative => skill.file(relative).map(Some),
        }
    }
}

#[async_trait]
impl TypedTool for SkillTool {
    type Args = SkillArgs;
    const NAME: &str = "skill_tool";

    fn description(&self) -> String {
        "Read a skill's instructions, or another of its files.".into()
    }

    fn subject(&self, args: SkillArgs) -> String {
        format!("{} {}", args.skill_name, args.relative_file_path).trim_end().into()
    }

    fn effects(&self, args: SkillArgs) -> Vec<Effect> {
        let file = |skill: &Definition| Ok(args.other_file(skill)?.unwrap_or(skill.path.clone()));
        self.0.find(&args.skill_name).and_then(file).map(Effect::Read).into_iter().collect()
    }

    async fn run(&self, args: SkillArgs, call: &Call<'_>) -> Result<Output> {
        let skill = self.0.find(&args.skill_name)?;
        let (path, content) = match args.other_file(skill)? {
            Some(path) => {
                let missing = || format!("{} has no {}.", skill.name, args.relative_file_path);
                let content = read_text(&path)?.with_context(missing)?;
                (path, content)
            }
            None => {
                let values = self.0.values(&call.turn.agent, &args.args);
                (skill.path.clone(), skill.instructions(&values)?)
            }
        };
        ensure!(!text::is_binary(content.as_bytes()), "{} is a binary file.", path.display());
        if content.len() <= MAX_FILE_BYTES {
            return Ok(Output::text(content));
        }
        let start = text::head(&content, MAX_FILE_BYTES);
        Ok(Output::text(format!("{start}\n[Cut. Read on in {} with read_file.]", path.display())))
    }
}

pub struct ListSkill(pub Arc<Skills>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListArgs {
    #[serde(default)]
    query: String,
}

#[async_trait]
impl TypedTool for ListSkill {
    type Args = ListArgs;
    const NAME: &str = "list_skill";

    fn description(&self) -> String {
        "List the skills, or find those that fit a query.".into()
    }

    fn subject(&self, args: ListArgs) -> String {
        args.query
    }

    fn effects(&self, _: ListArgs) -> Vec<Effect> {
        Vec::new()
    }

    async fn run(&self, args: ListArgs, _: &Call<'_>) -> Result<Output> {
        let lines =
            self.0.for_model().map(|skill| format!("- {}: {}", skill.name, skill.description));
        let (lines, left_out) =
            definitions::within(best_first(lines.collect(), &args.query), MAX_LIST_BYTES);
        Ok(Output::text(match left_out {
            0 if lines.is_empty() => "No skill matches.".into(),
            0 => lines,
            _ => format!("{lines}\n[{left_out} more. Narrow the query.]"),
        }))
    }
}

fn best_first(mut lines: Vec<String>, query: &str) -> impl Iterator<Item = String> {
    let terms = text::query_terms(query);
    let score = |line: &String| {
        let line = line.to_lowercase();
        terms.iter().filter(|term| line.contains(*term)).count()
    };
    lines.retain(|line| terms.is_empty() || score(line) > 0);
    lines.sort_by_cached_key(|line| std::cmp::Reverse(score(line)));
    lines.into_iter()
}

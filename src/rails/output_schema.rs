//! Holds the final answer to a JSON Schema.

use std::error::Error;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, anyhow, ensure};
use async_trait::async_trait;
use boon::{CompileError, Compiler, SchemaIndex, Schemas, UrlLoader};
use serde_json::Value;

use crate::agent::{Rail, Turn};
use crate::protocol::{Outcome, UserMessage};
use crate::text;

const MAX_RETRIES: u32 = 3;
const MAX_FAULT_BYTES: usize = 2000;
/// The validator needs an address for the schema. Nothing is looked up there.
const ADDRESS: &str = "file:///output-schema";

pub struct OutputSchema {
    schemas: Schemas,
    root: SchemaIndex,
    retries: AtomicU32,
}

struct NoLoading;

impl UrlLoader for NoLoading {
    fn load(&self, _: &str) -> Result<Value, Box<dyn Error>> {
        Err("not loaded".into())
    }
}

impl OutputSchema {
    pub fn new(schema: &Value) -> Result<Self> {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.use_loader(Box::new(NoLoading));
        compiler.enable_format_assertions();
        compiler.add_resource(ADDRESS, schema.clone()).map_err(explain)?;
        let root = compiler.compile(ADDRESS, &mut schemas).map_err(explain)?;
        Ok(Self { schemas, root, retries: AtomicU32::default() })
    }

    pub fn prompt(schema: &Value) -> String {
        format!(
            "A program reads your final reply. It must be JSON alone, valid under this schema:\n\
             {schema}"
        )
    }

    /// The JSON in `answer`, or what is wrong with it.
    fn check<'a>(&self, answer: &'a str) -> Result<&'a str, String> {
        let parse = |json: &'a str| serde_json::from_str::<Value>(json).map(|value| (json, value));
        let parsed = parse(answer.trim()).or_else(|error| fenced(answer).map_or(Err(error), parse));
        let (json, value) = parsed.map_err(|error| format!("- it is not JSON: {error}"))?;
        self.schemas.validate(&value, self.root).map_err(|error| faults(&error))?;
        Ok(json)
    }
}

#[async_trait]
impl Rail for OutputSchema {
    async fn before_finish(&self, _: &Turn, answer: &str) -> Result<Option<UserMessage>> {
        let Err(faults) = self.check(answer) else { return Ok(None) };
        ensure!(
            self.retries.fetch_add(1, Ordering::Relaxed) < MAX_RETRIES,
            "the answer still fails the output schema after {MAX_RETRIES} retries:\n{faults}"
        );
        Ok(Some(UserMessage::from_program(format!(
            "That reply fails the schema:\n{faults}\nReply with the corrected JSON alone."
        ))))
    }

    async fn after_turn(&self, _: &Turn, outcome: &mut Outcome) {
        self.retries.store(0, Ordering::Relaxed);
        outcome.answer = self.check(&outcome.answer).unwrap_or_default().into();
    }
}

fn explain(error: CompileError) -> anyhow::Error {
    match error {
        CompileError::LoadUrlError { url, .. } => anyhow!(
            "the output schema refers to {}, and other files are never loaded. Put what it needs \
             under \"$defs\"",
            url.trim_start_matches("file:///")
        ),
        CompileError::ValidationError { src, .. } => {
            anyhow!("the output schema is not a valid JSON Schema:\n{}", faults(&src))
        }
        other => anyhow!("cannot use the output schema: {other:#}"),
    }
}

/// The content of the one code block in `answer`. With several, there is no telling which is meant.
fn fenced(answer: &str) -> Option<&str> {
    let fences = answer.lines().filter(|line| line.trim_start().starts_with("```")).count();
    let (_, rest) = answer.split_once("```").filter(|_| fences <= 2)?;
    let (block, _) = rest.rsplit_once("```")?;
    Some(block.strip_prefix("json").or(block.strip_prefix("JSON")).unwrap_or(block).trim())
}

/// A line for each. The validator's own first line only names the schema.
fn faults(error: &boon::ValidationError<'_, '_>) -> String {
    let all = error.to_string();
    text::head(all.split_once('\n').map_or(&all, |(_, faults)| faults), MAX_FAULT_BYTES).into()
}

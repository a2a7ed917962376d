//! `--config`: the `AGENT_CONFIG` and `MODEL` sections of a DataAgent YAML file.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};
use serde_saphyr::{Error, budget, options};

use super::keys::is_meant_as_address;
use super::{Layer, Source, read_written};

/// Aliases can multiply a short file.
const MAX_VALUES: usize = 100_000;
const MAX_DEPTH: usize = 64;

/// Each field that is read, and the setting that it stands for.
const AGENT_FIELDS: [(&str, &str); 2] =
    [("max_iter", "maxIterations"), ("checkpoint_postgres_table", "databaseTable")];
const MODEL_PARAMS: [(&str, &str); 11] = [
    ("model", "model"),
    ("base_url", "apiBase"),
    ("api_base", "apiBase"),
    ("api_key", "apiKey"),
    ("temperature", "temperature"),
    ("timeout", "timeout"),
    ("max_tokens", "maxTokens"),
    ("max_retries", "maxRetries"),
    ("num_retries", "maxRetries"),
    ("extra_headers", "headers"),
    ("extra_body", "extraBody"),
];

/// Every model of the file is also a profile, so `--profile` can pick another.
pub fn load(path: &Path, warnings: &mut Vec<String>) -> Result<Layer> {
    let shown = path.display();
    let file = read_yaml(path)?.with_context(|| format!("--config: there is no file {shown}"))?;
    let (name, model) = chat_model(&file)
        .with_context(|| format!("{shown} has no chat model under MODEL for the agent to use"))?;
    let sections = fields(&file).map(|(section, _)| section.clone());
    let mut ignored: Vec<_> = sections.filter(|s| s != "AGENT_CONFIG" && s != "MODEL").collect();
    let mut values = model_settings(name, model, &mut ignored);
    values.get("model").filter(|model| !model.is_null()).with_context(|| {
        format!("{shown}: MODEL.{name}.params.model is missing; name the model")
    })?;
    let misspelt = fields(&model["params"]).find(|(field, _)| is_meant_as_address(field));
    if let Some((field, _)) = misspelt.filter(|_| !values.contains_key("apiBase")) {
        bail!(
            "{shown}: MODEL.{name}.params.{field} is no setting; the model's address is base_url"
        );
    }
    let agent = &file["AGENT_CONFIG"];
    ensure!(
        agent.is_object() || agent.is_null(),
        "{shown}: AGENT_CONFIG must be names with values; put an ASCII colon and a space after each name"
    );
    values.extend(translate(agent, "AGENT_CONFIG", &AGENT_FIELDS, &mut ignored));
    let models = fields(&file["MODEL"]);
    ignored.extend(models.clone().filter(|(n, _)| *n != name).map(|(n, _)| format!("MODEL.{n}")));
    let profiles = models.map(|(n, model)| (n, model_settings(n, model, &mut Vec::new())));
    values.insert("profiles".into(), profiles.collect());
    if !ignored.is_empty() {
        warnings.push(format!("{shown}: ignoring {}", ignored.join(", ")));
    }
    Ok(Layer::new(Source::Yaml(path.to_owned()), values))
}

/// None if there is no such file.
pub fn read_yaml(path: &Path) -> Result<Option<Value>> {
    let shown = path.display();
    let Some(text) = read_written(path)? else { return Ok(None) };
    let options = options! { budget: budget! { max_nodes: MAX_VALUES, max_depth: MAX_DEPTH } };
    // The parser's own message quotes the lines around the fault, where a key may stand.
    let file = serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
        if matches!(error.original_error(), Error::Budget { .. }) {
            return anyhow!("{shown} is over the limit of {MAX_VALUES} values, {MAX_DEPTH} deep");
        }
        let place =
            error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        let cause = lookalike_in(&text).unwrap_or_else(|| {
            "look for a tab, a wrong indent, an open quote or a repeated name".into()
        });
        anyhow!("{shown} is not valid YAML{}; {cause}", place.unwrap_or_default())
    })?;
    match lookalike_in(&text).filter(|_| has_indented_name(&file)) {
        Some(cause) => bail!("cannot use {shown}: {cause}"),
        None => Ok(Some(file)),
    }
}

/// Input methods and web pages supply characters that look like YAML's own, and are plain text.
fn lookalike_in(text: &str) -> Option<String> {
    text.lines().zip(1..).find_map(|(line, number)| {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-. ".contains(c);
        let start = line.trim_start_matches(' ');
        if start.starts_with(['\u{a0}', '\u{3000}']) {
            return Some(format!("line {number} is indented with no-break or full-width spaces"));
        }
        let has_wide_colon = start.trim_start_matches(is_in_name).starts_with('：');
        has_wide_colon.then(|| format!("line {number} has a full-width colon; write \": \""))
    })
}

fn has_indented_name(value: &Value) -> bool {
    let mut items = value.as_array().into_iter().flatten();
    items.any(has_indented_name)
        || fields(value)
            .any(|(name, value)| name.starts_with(char::is_whitespace) || has_indented_name(value))
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> + Clone {
    value.as_object().map(Map::iter).into_iter().flatten()
}

/// The one that the first node of the loop uses, else the first.
fn chat_model(file: &Value) -> Option<(&String, &Value)> {
    let mut nodes = file["ACTOR_LOOP"].as_array().into_iter().flatten();
    let wanted = nodes.find_map(|node| node["chat_model"]["name"].as_str());
    fields(&file["MODEL"]).find(|(name, model)| match wanted {
        Some(wanted) => *name == wanted,
        None => model["model_type"].as_str().is_none_or(|kind| kind.eq_ignore_ascii_case("chat")),
    })
}

fn model_settings(name: &str, model: &Value, ignored: &mut Vec<String>) -> Map<String, Value> {
    let place = format!("MODEL.{name}");
    let is_read = |field: &str| ["model_type", "provider", "params"].contains(&field);
    let unread = fields(model).filter(|(field, _)| !is_read(field));
    ignored.extend(unread.map(|(field, _)| format!("{place}.{field}")));
    let mut values =
        translate(&model["params"], &format!("{place}.params"), &MODEL_PARAMS, ignored);
    values.insert("provider".into(), model["provider"].as_str().unwrap_or("OpenAI").into());
    values
}

fn translate(
    section: &Value,
    place: &str,
    names: &[(&str, &str)],
    ignored: &mut Vec<String>,
) -> Map<String, Value> {
    let mut values = Map::new();
    for (field, value) in fields(section) {
        match names.iter().find(|(known, _)| known == field) {
            Some((_, setting)) => drop(values.insert(setting.to_string(), value.clone())),
            None => ignored.push(format!("{place}.{field}")),
        }
    }
    values
}

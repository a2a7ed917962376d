//! `--config`: the `AGENT_CONFIG` and `MODEL` sections of a DataAgent YAML file.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value};

use super::{Layer, Source, read_text};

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
    values.extend(translate(&file["AGENT_CONFIG"], "AGENT_CONFIG", &AGENT_FIELDS, &mut ignored));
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
    let Some(text) = read_text(path)? else { return Ok(None) };
    // The parser's own message quotes the lines around the fault, where a key may stand.
    serde_saphyr::from_str(&text).map(Some).map_err(|error| {
        let place =
            error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        anyhow!(
            "{shown} is not valid YAML{}; look for a tab, a wrong indent, an open quote or a \
             repeated name",
            place.unwrap_or_default()
        )
    })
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

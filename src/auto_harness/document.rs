//! Reading the fields of a file that a person wrote. An error names the field and never quotes its
//! value, which may be a token.

use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};
use serde_json::Value;

use super::Host;
use crate::text;

#[derive(Clone)]
pub struct Fields<'a> {
    value: &'a Value,
    file: &'a Path,
    /// The way here, such as `git.`.
    prefix: String,
    host: &'a Host,
}

impl<'a> Fields<'a> {
    pub fn new(value: &'a Value, file: &'a Path, host: &'a Host) -> Result<Self> {
        let shown = file.display();
        ensure!(value.is_object() || value.is_null(), "{shown}: expected names with values");
        Ok(Self { value, file, prefix: String::new(), host })
    }

    /// Warns of each field that is not among these names, which have spaces between them.
    pub fn expecting(self, known: &str) -> Self {
        let names = self.value.as_object().into_iter().flat_map(|fields| fields.keys());
        for name in names.filter(|name| !text::is_among(name, known)) {
            let hint = text::nearest(name, known.split(' ')).into_iter().next();
            let hint = hint.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            let (file, name) = (self.file.display(), text::one_line(name, 40));
            self.host.warn(format!("{file}: ignoring {}{name}{hint}", self.prefix));
        }
        self
    }

    pub fn fault(&self, name: &str, expected: &str) -> Error {
        anyhow!("{}: {}{name} must be {expected}", self.file.display(), self.prefix)
    }

    pub fn section(&self, name: &str) -> Result<Self> {
        self.inner(name, &self.value[name])
    }

    /// One section, or a list of them.
    pub fn sections(&self, name: &str) -> Result<Vec<Self>> {
        let numbered = self.items(name).iter().enumerate();
        numbered.map(|(index, item)| self.inner(&format!("{name}[{index}]"), item)).collect()
    }

    fn inner(&self, name: &str, value: &'a Value) -> Result<Self> {
        ensure!(
            value.is_object() || value.is_null(),
            self.fault(name, "names with values, as in \"name: value\"")
        );
        Ok(Self { value, prefix: format!("{}{name}.", self.prefix), ..self.clone() })
    }

    /// Empty means unset.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.as_text(name, &self.value[name])
    }

    /// One text, or a list of them.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.items(name).iter().filter_map(|item| self.as_text(name, item).transpose()).collect()
    }

    pub fn amount(&self, name: &str) -> Result<Option<f64>> {
        let is_amount = |number: &f64| number.is_finite() && *number > 0.0;
        self.parsed(name, "a number above 0", |text| text.parse().ok().filter(is_amount))
    }

    pub fn count(&self, name: &str, least: u32) -> Result<Option<u32>> {
        let count = |text: &str| text.trim_end_matches(".0").parse().ok().filter(|n| *n >= least);
        self.parsed(name, &format!("a whole number, {least} or more"), count)
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, "true or false", crate::config::as_switch)
    }

    pub fn parsed<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let parse = |text: String| parse(&text).ok_or_else(|| self.fault(name, expected));
        self.text(name)?.map(parse).transpose()
    }

    fn as_text(&self, name: &str, value: &Value) -> Result<Option<String>> {
        match value {
            Value::Null => Ok(None),
            Value::String(text) if text.trim().is_empty() => Ok(None),
            // A command copied from a web page may have no-break spaces.
            Value::String(text) => Ok(Some(text.trim().replace('\u{a0}', " "))),
            Value::Bool(_) | Value::Number(_) => Ok(Some(value.to_string())),
            _ => Err(self.fault(name, "a single value; put it in quotes")),
        }
    }

    fn items(&self, name: &str) -> &'a [Value] {
        match &self.value[name] {
            Value::Null => &[],
            Value::Array(items) => items,
            one => std::slice::from_ref(one),
        }
    }
}

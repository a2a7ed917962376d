use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use ignore::DirEntry;
use schemars::JsonSchema;
use serde::Deserialize;

use super::walk::{Pattern, first_lines, list_items, walker};
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::config::Places;
use crate::tools::off_thread;

const MAX_RESULTS: usize = 100;

pub struct Glob(pub Arc<Places>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    /// Like *.rs (any depth) or src/**/*.{ts,tsx}
    pattern: String,
    path: Option<String>,
}

impl Args {
    /// The folder that the pattern's plain start names, and the rest of the pattern. This is what
    /// makes an absolute pattern work, and keeps the walk small.
    fn split(&self, places: &Places) -> (PathBuf, String) {
        let base = places.resolve(self.path.as_deref().unwrap_or("."));
        let pattern = crate::os::paths::with_slashes(&self.pattern);
        let resolve = |folder| Places { cwd: base.clone(), ..places.clone() }.resolve(folder);
        let plain = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
        let mut folders = plain.rmatch_indices('/').map(|(slash, _)| &plain[..=slash]).peekable();
        let has_comma_in_name = resolve(&pattern).exists()
            || folders.peek().is_some_and(|it| it.contains(',') && resolve(it).is_dir());
        let items = if has_comma_in_name { vec![&*pattern] } else { list_items(&pattern) };
        let Some(folder) = folders.find(|folder| items.iter().all(|it| it.starts_with(folder)))
        else {
            return (base, self.pattern.clone());
        };
        let rest = Vec::from_iter(items.iter().map(|item| format!("./{}", &item[folder.len()..])));
        (resolve(folder), rest.join(","))
    }
}

#[async_trait]
impl TypedTool for Glob {
    type Args = Args;
    const NAME: &str = "glob";

    fn description(&self) -> String {
        "Find files by name. Skips ignored files.".into()
    }

    fn subject(&self, args: Args) -> String {
        args.path.map_or(args.pattern.clone(), |path| format!("{} in {path}", args.pattern))
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        vec![Effect::Read(args.split(&self.0).0)]
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let (places, cancel) = (self.0.clone(), call.turn.cancel.clone());
        off_thread(move || {
            let (root, pattern) = args.split(&places);
            let leads_out = |item: &&str| ["/", "../", "~/"].iter().any(|it| item.starts_with(it));
            if let Some(item) = list_items(&pattern).into_iter().find(leads_out) {
                bail!("{item} is in another folder than the rest of the list. Give it a call of its own.");
            }
            let pattern = Pattern::new(&pattern)?;
            let visit = |entry: &DirEntry| {
                Vec::from_iter(
                    pattern.matches(entry.path(), &root).then(|| places.show(entry.path())),
                )
            };
            let mut found =
                first_lines(&walker(&places, &root)?, MAX_RESULTS + 1, &cancel, || visit);
            if found.is_empty() {
                found.push("No files match.".into());
            } else if let Some(last) = found.get_mut(MAX_RESULTS) {
                *last = "[More files match. Narrow the pattern or the path.]".into();
            }
            Ok(Output::text(found.join("\n")))
        })
        .await
    }
}

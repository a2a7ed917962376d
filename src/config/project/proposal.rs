//! Everything in a project that would configure the agent: what the user is shown, and what their
//! trust is tied to.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Record;
use super::dotenv::Variables;
use crate::config::{Layer, Places, read_text};
use crate::text::Secrets;

const SETTINGS: &str = ".openjiuwen/settings.json";
const SERVERS: &str = ".mcp.json";
const HOOKS: &str = ".openjiuwen/hooks";
const VARIABLES: &str = ".env";
const MAX_HOOK_FILES: usize = 200;
const MAX_HASHED_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    NothingToTrust,
    New,
    Changed,
    Trusted,
}

/// A digest for each file.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Trusted {
    files: BTreeMap<String, String>,
}

pub struct Proposal<'a> {
    places: &'a Places,
    /// By name, the text that counts.
    files: BTreeMap<String, String>,
    variables: Variables,
    /// Why it cannot be trusted, since a change to it could go unnoticed.
    obstacle: Option<String>,
}

impl<'a> Proposal<'a> {
    /// Never fails: a stranger's broken file must not keep the agent from starting.
    pub fn of(places: &'a Places) -> Self {
        let root = &places.project_root;
        let mut names = vec![SERVERS.to_owned()];
        // In the home folder, these are the user's own.
        let mut scripts = Some(Vec::new());
        if *root != places.home {
            names.push(SETTINGS.into());
            scripts = hook_scripts(root);
        }
        let mut obstacle = scripts.is_none().then(too_many_scripts);
        names.extend(scripts.unwrap_or_default());
        obstacle = obstacle.or_else(|| names.iter().find_map(|name| too_large(root, name)));
        let read = |name: String| {
            let text = reviewable(&root.join(&name), Path::new(&name).starts_with(HOOKS))?;
            (!matches!(text.trim(), "" | "{}")).then_some((name, text))
        };
        let mut files: BTreeMap<_, _> = names.into_iter().filter_map(read).collect();
        let variables = Variables::in_file(&root.join(VARIABLES));
        if !variables.is_empty() {
            files.insert(VARIABLES.into(), variables.listing(|_, value| value));
        }
        files.extend(obstacle.clone().map(|why| (HOOKS.into(), why)));
        Self { places, files, variables, obstacle }
    }

    pub fn names(&self) -> Vec<&str> {
        self.files.keys().map(String::as_str).collect()
    }

    pub fn standing(&self) -> Standing {
        if self.files.is_empty() {
            return Standing::NothingToTrust;
        }
        match self.trusted() {
            trusted if trusted == self.digests() && self.obstacle.is_none() => Standing::Trusted,
            trusted if trusted.files.is_empty() => Standing::New,
            _ => Standing::Changed,
        }
    }

    pub fn trust(&self) -> Result<()> {
        match &self.obstacle {
            Some(why) => bail!("{why}"),
            None => self.record().write(self.digests()),
        }
    }

    pub fn revoke(&self) -> Result<()> {
        self.record().write(Trusted::default())
    }

    /// All of it, but for keys. The text is the project's, so it is not yet safe for a terminal.
    pub fn describe(&self) -> String {
        let (trusted, now) = (self.trusted(), self.digests());
        let mut description = String::new();
        for (name, text) in &self.files {
            let differs =
                !trusted.files.is_empty() && trusted.files.get(name) != now.files.get(name);
            description += &format!("{name}{}\n", if differs { " (changed)" } else { "" });
            let shown = match (name.as_str(), serde_json::from_str::<Value>(text)) {
                (VARIABLES, _) => self.variables.listing(|name, value| {
                    if name.ends_with("_KEY") { Secrets::MASK } else { value }
                }),
                // Laid out afresh, so that nothing hides behind padding or escapes.
                (_, Ok(json)) => format!("{:#}", without_keys(json)),
                _ => text.clone(),
            };
            let lines = shown.lines().filter(|line| !line.trim().is_empty());
            description.extend(lines.map(|line| format!("    {line}\n")));
        }
        description
    }

    /// Strongest first.
    pub(super) fn layers(&self, warnings: &mut Vec<String>) -> Result<Vec<Layer>> {
        let mut layers = self.variables.layers()?;
        if self.files.contains_key(SETTINGS) {
            layers.extend(Layer::from_file(&self.places.project_root.join(SETTINGS), warnings)?);
        }
        Ok(layers)
    }

    fn digests(&self) -> Trusted {
        let digest = |text: &String| blake3::hash(text.as_bytes()).to_string();
        Trusted {
            files: self.files.iter().map(|(name, text)| (name.clone(), digest(text))).collect(),
        }
    }

    fn trusted(&self) -> Trusted {
        self.record().read().ok().flatten().unwrap_or_default()
    }

    fn record(&self) -> Record {
        Record::new(self.places, "trust")
    }
}

/// What the user is shown of a file. A script's text changes whenever one of its bytes does.
fn reviewable(path: &Path, is_script: bool) -> Option<String> {
    let text = match read_text(path) {
        Ok(text) => text?,
        Err(why) => return Some(format!("{why:#} ({:.32})", hash_of(path).to_hex())),
    };
    if !is_script {
        return Some(text);
    }
    let hash = hash_of(path);
    // Bash runs a file that has a NUL anywhere but in its first line.
    Some(if text.lines().next().is_some_and(|line| line.contains('\0')) {
        format!("a binary file ({:.32})", hash.to_hex())
    } else if hash != blake3::hash(text.as_bytes()) {
        format!("{text}\n(not saved as UTF-8 with LF: {:.32})", hash.to_hex())
    } else {
        text
    })
}

fn hash_of(path: &Path) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    if path.is_file()
        && let Ok(file) = File::open(path)
    {
        let _ = hasher.update_reader(file.take(MAX_HASHED_BYTES));
    }
    hasher.finalize()
}

fn too_large(root: &Path, name: &str) -> Option<String> {
    let megabytes = MAX_HASHED_BYTES >> 20;
    (root.join(name).metadata().ok()?.len() > MAX_HASHED_BYTES).then(|| {
        format!("{name} is over {megabytes} MiB, too large to check; move it, or pass --trust")
    })
}

fn too_many_scripts() -> String {
    format!(
        "{HOOKS} has over {MAX_HOOK_FILES} entries, too many to review; move some, or pass --trust"
    )
}

/// None if there are too many.
fn hook_scripts(root: &Path) -> Option<Vec<String>> {
    let folder = root.join(HOOKS);
    if !folder.is_dir() {
        return Some(Vec::new());
    }
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != "__pycache__");
    let entries: Vec<_> = walk.build().flatten().skip(1).take(MAX_HOOK_FILES + 1).collect();
    let files = entries.iter().map(|entry| entry.path()).filter(|path| path.is_file());
    let names = files.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_str()?.into()));
    (entries.len() <= MAX_HOOK_FILES).then(|| names.collect())
}

fn without_keys(mut json: Value) -> Value {
    for (name, value) in json.as_object_mut().into_iter().flatten() {
        let is_key = name == "apiKey" && value.is_string();
        *value = if is_key { Secrets::MASK.into() } else { without_keys(value.take()) };
    }
    json
}

//! Skills, commands and subagents, each defined by a Markdown file with optional front matter.
//!
//! A definition is text for the model and nothing more: it starts no program and grants no right.
//! That is why a project's definitions need no trust.

mod agents;
mod catalog;
mod front_matter;
mod template;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use agents::{Role, roles};
pub use catalog::{commands, skills};
use front_matter::{FrontMatter, LINE_ENDS};
pub use template::Values;

use crate::config::{check_written, read_written};
use crate::text;

const HEAD_BYTES: usize = 4 << 10;
const MAX_NAME_BYTES: usize = 128;
const MAX_DESCRIPTION_COLUMNS: usize = 1024;
const LISTED_DESCRIPTION_COLUMNS: usize = 300;

/// What the head of a file says. The rest is read when it is used.
pub struct Definition {
    pub name: String,
    /// A single line.
    pub description: String,
    pub path: PathBuf,
    fields: FrontMatter,
    /// The project that brought the file, which it must not lead out of. None for the user's own.
    project: Option<PathBuf>,
}

impl Definition {
    /// `file_name` names it unless its front matter has a name that can be typed after a slash.
    fn open(path: PathBuf, file_name: &str, project: Option<&Path>) -> Result<Self> {
        check_link(&path, project)?;
        let head = read_head(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let parse = |text: &str| Self::parse(text, &path, file_name, project);
        match check_written(&head, &path).and_then(parse) {
            Ok(definition) if !definition.description.is_empty() => Ok(definition),
            _ => parse(&read_written(&path)?.unwrap_or_default()),
        }
    }

    fn parse(text: &str, path: &Path, file_name: &str, project: Option<&Path>) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "{} was not used: it is empty", path.display());
        let (fields, body) = split(text, path)?;
        let is_one_word = |name: &String| {
            name.len() <= MAX_NAME_BYTES && !name.contains(|c: char| c.is_whitespace() || c == '/')
        };
        let name = fields.word("name").filter(is_one_word);
        let name = name.unwrap_or_else(|| file_name.replace(char::is_whitespace, "-"));
        let description = fields.text("description").unwrap_or_else(|| first_line(body).into());
        Ok(Self {
            name: text::inert(&name).into(),
            description: text::one_line(&description, MAX_DESCRIPTION_COLUMNS),
            path: path.into(),
            fields,
            project: project.map(Path::to_owned),
        })
    }

    /// The whole file, as it is now.
    pub fn text(&self) -> Result<String> {
        check_link(&self.path, self.project.as_deref())?;
        read_written(&self.path)?.with_context(|| format!("{} is gone", self.path.display()))
    }

    /// The file without its front matter.
    pub fn body(&self) -> Result<String> {
        Ok(split(&self.text()?, &self.path)?.1.trim().into())
    }

    /// The folder that a `SKILL.md` has to itself. A loose file has none.
    pub fn folder(&self) -> Option<&Path> {
        let is_skill_file = self.path.file_name()?.eq_ignore_ascii_case(catalog::SKILL_FILE);
        self.path.parent().filter(|_| is_skill_file)
    }

    /// Where `relative` really leads, which must be inside the skill's folder.
    pub fn file(&self, relative: &str) -> Result<PathBuf> {
        let name = &self.name;
        let folder = self.folder().with_context(|| format!("{name} is a single file."))?;
        let folder = dunce::canonicalize(folder)?;
        let path = crate::os::files::real_path(&folder.join(relative));
        let in_project = self.project.as_ref().is_none_or(|project| path.starts_with(project));
        ensure!(path.starts_with(&folder) && in_project, "{relative} is outside {name}'s folder.");
        Ok(path)
    }

    pub fn is_for_model(&self) -> bool {
        self.fields.flag("disable-model-invocation") != Some(true)
    }

    pub fn is_for_user(&self) -> bool {
        self.fields.flag("user-invocable") != Some(false)
    }

    pub fn argument_hint(&self) -> Option<String> {
        self.fields.text("argument-hint").map(|hint| text::one_line(&hint, 60))
    }

    /// As a line of a list for the model.
    pub fn line(&self) -> String {
        let description = text::to_width(&self.description, LISTED_DESCRIPTION_COLUMNS);
        format!("- {}: {description}", self.name)
    }
}

/// The item called `name`, or an error that says which there are.
pub fn find<'a, T: 'a>(
    items: impl Iterator<Item = &'a T> + Clone,
    name_of: fn(&T) -> &str,
    kind: &str,
    name: &str,
) -> Result<&'a T> {
    if let Some(item) = items.clone().find(|item| name_of(item) == name) {
        return Ok(item);
    }
    let (name, names) = (text::one_line(name, 80), items.map(name_of));
    let mut offered = text::nearest(&name, names.clone());
    if offered.is_empty() {
        offered = names.collect();
    }
    ensure!(!offered.is_empty(), "there are no {kind}s.");
    offered.truncate(20);
    bail!("there is no {kind} named \"{name}\". Try: {}.", offered.join(", "))
}

/// As many of `lines` as fit in `max_bytes`, and how many were left out.
pub fn within(lines: impl Iterator<Item = String>, max_bytes: usize) -> (String, usize) {
    let (mut kept, mut left_out) = (String::new(), 0);
    for line in lines {
        if left_out > 0 || kept.len() + line.len() > max_bytes {
            left_out += 1;
        } else {
            kept.extend([if kept.is_empty() { "" } else { "\n" }, &line]);
        }
    }
    (kept, left_out)
}

/// Else a cloned repository could have any of the user's files, or its own `.env`, sent to the model.
fn check_link(path: &Path, project: Option<&Path>) -> Result<()> {
    let Some(project) = project else { return Ok(()) };
    let target = crate::os::files::real_path(path);
    ensure!(
        target.starts_with(project) && catalog::is_markdown(&target),
        "{} was not read: it links to something other than a Markdown file in the project",
        path.display()
    );
    Ok(())
}

/// The whole lines at the start of a file.
fn read_head(path: &Path) -> std::io::Result<String> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    File::open(path)?.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    if head.len() == HEAD_BYTES {
        head.truncate(memchr::memrchr(b'\n', &head).unwrap_or(0));
    }
    Ok(text::decode_source(&head).into())
}

fn split<'a>(text: &'a str, path: &Path) -> Result<(FrontMatter, &'a str)> {
    FrontMatter::split(text).with_context(|| {
        format!("{} was not used: end its front matter with a line of ---", path.display())
    })
}

fn first_line(body: &str) -> &str {
    let mut lines = body.split(LINE_ENDS).map(|line| line.trim_start_matches('#').trim());
    lines.find(|line| !line.is_empty()).unwrap_or_default()
}

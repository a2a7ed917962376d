//! The user's and the project's own instructions.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::config::{Places, read_written};

/// In each folder the first of these that exists is used.
pub const RULES_FILES: [&str; 3] = ["OPENJIUWEN.md", "AGENTS.md", "CLAUDE.md"];
const MAX_CHARS: usize = 40_000;

/// The user's rules, then each folder's from the project root down to the working directory.
pub fn project_rules(places: &Places, warnings: &mut Vec<String>) -> Option<String> {
    let project = places.cwd.ancestors().take_while(|dir| dir.starts_with(&places.project_root));
    let folders = project.filter(|dir| *dir != places.data).chain([places.data.as_path()]);
    let mut room = MAX_CHARS;
    let mut sections = Vec::new();
    // Nearest first, so that it is the most general rules that lose out to the size limit.
    for path in folders.filter_map(rules_file) {
        match read_rules(&path, places) {
            Ok(rules) if rules.is_empty() => {}
            Ok(rules) => {
                let kept: String = rules.chars().take(room).collect();
                if kept.len() < rules.len() {
                    let path = path.display();
                    warnings
                        .push(format!("{path} was cut: rules may total {MAX_CHARS} characters"));
                }
                room -= kept.chars().count();
                sections.push(format!("<rules from=\"{}\">\n{kept}\n</rules>", path.display()));
            }
            Err(error) => warnings.push(format!("{error:#}")),
        }
    }
    sections.reverse();
    let rules = sections.join("\n");
    (!rules.is_empty()).then(|| format!("Follow these rules. Later ones take priority.\n{rules}"))
}

fn rules_file(folder: &Path) -> Option<PathBuf> {
    RULES_FILES.iter().map(|name| folder.join(name)).find(|path| path.exists())
}

fn read_rules(path: &Path, places: &Places) -> Result<String> {
    // Else a cloned repository could have any of the user's files sent to the model.
    let target = dunce::canonicalize(path)?;
    let is_inside = target.starts_with(&places.project_root);
    ensure!(
        is_inside || path.parent() == Some(&places.data),
        "{} links to a file outside the project, so it was not read",
        path.display()
    );
    Ok(read_written(path)?.unwrap_or_default().trim().to_owned())
}

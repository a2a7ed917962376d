//! A project's `.env` files: programs may load them, but the model sees them only by leave.

use std::path::Path;

use crate::config::{is_secret_name, read_text};
use crate::text::{Secrets, is_among};

const USUAL_NAMES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.production"];
/// These stand in many other files too.
const COMMON_VALUES: &str = "development production localhost 127.0.0.1 disabled postgres";
/// Shorter values are ports and switches.
const SHORTEST_SECRET: usize = 8;

pub fn is_env_file(path: &Path) -> bool {
    const TEMPLATES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "schema"];
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let Some((start, rest)) = name.split_at_checked(".env".len()) else { return false };
    start.eq_ignore_ascii_case(b".env")
        && matches!(rest.first(), None | Some(b'.'))
        && !TEMPLATES.iter().any(|ending| rest.ends_with(ending.as_bytes()))
        && !path.is_dir()
}

/// Catches what reading a command cannot foresee, such as `grep -r KEY .`. Returns whether there
/// was anything to mask.
pub fn mask_env_values(text: &mut String, folder: &Path, may_see: impl Fn(&Path) -> bool) -> bool {
    if !text.contains('=') {
        return false;
    }
    let mut any = false;
    for file in USUAL_NAMES.map(|name| folder.join(name)) {
        let Ok(Some(content)) = read_text(&file) else { continue };
        let lines = content.lines().filter(|_| !may_see(&file));
        for (name, written) in lines.filter_map(|line| line.split_once('=')) {
            let name = name.trim_start().trim_start_matches("export ");
            // As the file has it, and as `env` would print it.
            let unquoted = written.trim().trim_matches(['"', '\'']);
            if is_among(unquoted, COMMON_VALUES) && !is_secret_name(name) {
                continue;
            }
            for value in [written.trim_end(), unquoted] {
                let assignment = format!("{name}={value}");
                if unquoted.len() >= SHORTEST_SECRET && text.contains(&assignment) {
                    *text = text.replace(&assignment, &format!("{name}={}", Secrets::MASK));
                    any = true;
                }
            }
        }
    }
    any
}

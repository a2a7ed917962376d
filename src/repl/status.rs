//! The status line, and the short forms of what it shows.

use std::path::Path;
use std::time::Duration;

use ratatui::style::Stylize;
use ratatui::text::Span;

use super::layout::{Row, clip};
use crate::config::{Endpoint, Places, Preset, git_folder_of, read_text, work_tree_of};
use crate::protocol::{Mode, Status};
use crate::session::Session;
use crate::text;

/// Where the agent works.
pub struct Location {
    pub folder: String,
    pub branch: Option<String>,
}

impl Location {
    pub fn of(session: &Session, places: &Places) -> Self {
        match session.remote_place.clone() {
            Some(folder) => Self { folder, branch: None },
            None => Self { folder: from_home(&places.cwd, places), branch: branch(&places.cwd) },
        }
    }
}

pub fn from_home(path: &Path, places: &Places) -> String {
    match path.strip_prefix(&places.home) {
        Ok(rest) => Path::new("~").iter().chain(rest).collect::<std::path::PathBuf>(),
        Err(_) => path.into(),
    }
    .display()
    .to_string()
}

/// Read from `HEAD`, since starting git would delay the prompt.
fn branch(cwd: &Path) -> Option<String> {
    let head = read_text(&git_folder_of(work_tree_of(cwd)?).join("HEAD")).ok()??;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or(text::head(&head, 7)).into())
}

/// One row, or two in a narrow window.
pub fn rows(location: &Location, status: &Status, columns: usize) -> Vec<Row> {
    let mut facts = vec![mode(status.mode), " · ".dim(), context(status).dim()];
    if status.usage.requests > 0 {
        facts.push(format!(" · {}", status.usage.cost_label()).dim());
    }
    let branch = location.branch.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let place = |folder: &str| format!("  {folder}{branch} · {}", status.model);
    let name = location.folder.rsplit(['/', '\\']).next().unwrap_or_default();
    let room = columns.saturating_sub(facts.iter().map(Span::width).sum::<usize>() + 3);
    match [place(&location.folder), place(name)].into_iter().find(|p| text::width(p) <= room) {
        Some(place) => vec![[place.dim(), " · ".dim()].into_iter().chain(facts).collect()],
        None => {
            vec![clip(place(name).dim(), columns), ["  ".into()].into_iter().chain(facts).collect()]
        }
    }
}

fn mode(mode: Mode) -> Span<'static> {
    match mode {
        Mode::Plan => mode.name().magenta(),
        Mode::Ask => mode.name().cyan(),
        Mode::Auto => mode.name().green(),
        Mode::Full => mode.name().red().bold(),
    }
}

/// "OpenAI" is also what is set for any compatible service, so the host says more then.
pub fn provider(endpoint: &Endpoint) -> String {
    let is_known = Preset::named(endpoint.preset.name).is_some();
    if is_known { endpoint.preset.name } else { endpoint.base.host_str().unwrap_or_default() }
        .into()
}

pub fn context(status: &Status) -> String {
    match status.context_window.filter(|window| *window > 0) {
        Some(window) => {
            format!("{}% of {}", status.context_tokens.saturating_mul(100) / window, tokens(window))
        }
        None => format!("{} tokens", tokens(status.context_tokens)),
    }
}

fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..10_000 => format!("{:.1}k", count as f64 / 1e3),
        10_000..1_000_000 => format!("{}k", count / 1000),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn age(then: jiff::Timestamp) -> String {
    match jiff::Timestamp::now().duration_since(then).as_mins() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

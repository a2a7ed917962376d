//! Writing a message: the draft, its completion menu and the history.

mod draft;
mod files;
mod history;
mod mentions;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use reedline::EditCommand;

pub use self::draft::field;
pub use self::mentions::attach;

use self::draft::Draft;
use self::files::FileSearch;
use self::history::History;
use super::chooser::{Item, list_rows};
use super::layout::Row;
use super::terminal::control;
use crate::config::Places;
use crate::protocol::Action;

/// The word before the caret that can be completed.
#[derive(PartialEq)]
enum Topic {
    Command(String),
    File(String),
}

struct Menu {
    topic: Topic,
    items: Vec<Item>,
    /// None until the user moves in it.
    selected: Option<usize>,
}

pub struct Composer {
    pub draft: Draft,
    pub history: History,
    pub commands: Vec<Action>,
    menu: Option<Menu>,
    files: Option<FileSearch>,
    places: Places,
}

impl Composer {
    pub fn new(places: Places, commands: Vec<Action>) -> Self {
        let history = History::new(places.data.join("history-v1.txt"));
        Self { draft: Draft::new(), history, commands, menu: None, files: None, places }
    }

    /// Returns the draft if the key sends it.
    pub fn press(&mut self, key: KeyEvent) -> Option<String> {
        let is_plain = key.modifiers == KeyModifiers::NONE;
        match (key.code, control(&key)) {
            (KeyCode::Enter, _) if is_plain => return self.enter(),
            (KeyCode::Enter, _) | (_, Some('j')) => self.draft.edit(EditCommand::InsertNewline),
            (KeyCode::Up, _) | (_, Some('p')) => return self.move_by(-1),
            (KeyCode::Down, _) | (_, Some('n')) => return self.move_by(1),
            (KeyCode::Tab, _) if self.has_menu() => self.complete(),
            (KeyCode::Tab, _) if self.draft.has_label() => {
                self.draft.set(&self.draft.expanded(self.draft.text()));
            }
            // A terminal sends Ctrl+_ as Ctrl+7.
            (_, Some('_' | '7')) => self.draft.edit(EditCommand::Undo),
            _ => self.draft.press(key),
        }
        self.update_menu();
        None
    }

    pub fn paste(&mut self, text: String) {
        self.draft.paste(mentions::of_dropped_image(&text).unwrap_or(text));
        self.menu = None;
    }

    pub fn set(&mut self, text: &str) {
        self.draft.set(text);
        self.history.stop_browsing();
        self.menu = None;
    }

    pub fn has_menu(&self) -> bool {
        self.menu.as_ref().is_some_and(|menu| !menu.items.is_empty())
    }

    pub fn close_menu(&mut self) {
        self.menu = None;
    }

    pub fn menu_rows(&self, columns: usize, height: usize) -> Vec<Row> {
        let Some(menu) = &self.menu else { return Vec::new() };
        list_rows(
            &menu.items.iter().collect::<Vec<_>>(),
            menu.selected.unwrap_or(0),
            columns,
            height,
        )
    }

    /// Returns when the file search has news. Safe to cancel.
    pub async fn follow_search(&mut self) {
        let Some(files) = &mut self.files else { return std::future::pending().await };
        if files.matches.changed().await.is_err() {
            self.files = None;
        }
        self.show_matches();
    }

    fn show_matches(&mut self) {
        let Some((menu, files)) = self.menu.as_mut().zip(self.files.as_ref()) else { return };
        let matches = files.matches.borrow();
        if matches!(&menu.topic, Topic::File(query) if *query == matches.query) {
            menu.items = matches.paths.iter().map(|path| Item::new(path, "")).collect();
            menu.selected = menu.selected.filter(|at| *at < menu.items.len());
        }
    }

    fn enter(&mut self) -> Option<String> {
        if self.draft.before_caret().ends_with('\\') {
            self.draft.edit(EditCommand::Backspace);
            self.draft.edit(EditCommand::InsertNewline);
            return None;
        }
        if let Some(menu) = self.menu.as_ref().filter(|menu| !self.is_typed_in_full(menu)) {
            let label = &menu.items[menu.selected.unwrap_or(0)].label;
            let is_ready = matches!(menu.topic, Topic::Command(_)) && !label.contains('<');
            self.complete();
            if !is_ready {
                self.update_menu();
                return None;
            }
        }
        let text = self.draft.text().trim_end().trim_start_matches('\n').to_owned();
        self.set("");
        Some(text).filter(|text| !text.is_empty())
    }

    fn is_typed_in_full(&self, menu: &Menu) -> bool {
        let is_whole = match &menu.topic {
            Topic::Command(typed) => self.commands.iter().any(|command| command.name == *typed),
            Topic::File(typed) => !typed.is_empty() && self.places.resolve(typed).exists(),
        };
        menu.items.is_empty() || (is_whole && menu.selected.is_none())
    }

    fn move_by(&mut self, step: isize) -> Option<String> {
        let draft = &mut self.draft;
        if let Some(menu) = self.menu.as_mut().filter(|menu| !menu.items.is_empty()) {
            let (at, count) = (menu.selected.unwrap_or(0), menu.items.len());
            menu.selected = Some((at + count).saturating_add_signed(step) % count);
        } else if step < 0 && draft.before_caret().contains('\n') {
            draft.edit(EditCommand::MoveLineUp { select: false });
        } else if step > 0 && draft.after_caret().contains('\n') {
            draft.edit(EditCommand::MoveLineDown { select: false });
        } else if let Some(entry) = self.history.step(draft.text(), -step) {
            draft.set(entry);
            self.menu = None;
        }
        None
    }

    fn complete(&mut self) {
        let Some(Menu { topic, items, selected }) = &self.menu else { return };
        let label = &items[selected.unwrap_or(0)].label;
        let (typed, word) = match topic {
            Topic::Command(typed) => {
                (typed, format!("{} ", label.split(' ').next().unwrap_or(label)))
            }
            Topic::File(typed) if label.contains(' ') => (typed, format!("@\"{label}\" ")),
            Topic::File(typed) if label.ends_with('/') => (typed, format!("@{label}")),
            Topic::File(typed) => (typed, format!("@{label} ")),
        };
        let end = self.draft.before_caret().len();
        self.draft.replace(end - typed.len() - 1..end, &word);
    }

    fn update_menu(&mut self) {
        let Some(topic) = topic(self.draft.before_caret()) else { return self.close_menu() };
        let old = self.menu.take();
        let items = match (&topic, old) {
            (_, Some(old)) if old.topic == topic => return self.menu = Some(old),
            (Topic::Command(typed), _) => command_items(&self.commands, typed),
            (Topic::File(query), old) => {
                let old = old.filter(|old| matches!(old.topic, Topic::File(_)));
                let files =
                    self.files.get_or_insert_with(|| FileSearch::start(self.places.clone()));
                files.ask(query, old.is_none());
                // These stay until the answer comes, so that the menu does not blink.
                let mut items = old.map(|old| old.items).unwrap_or_default();
                items.retain(|item| is_subsequence(query, &item.label));
                items
            }
        };
        self.menu = Some(Menu { topic, items, selected: None });
        self.show_matches();
    }
}

fn topic(before: &str) -> Option<Topic> {
    let word = before.rsplit(char::is_whitespace).next()?;
    if let Some(name) = word.strip_prefix('/').filter(|_| word.len() == before.len()) {
        return Some(Topic::Command(name.into()));
    }
    let (at, _) = word.match_indices('@').find(|(at, _)| mentions::may_follow(&word[..*at]))?;
    (!before.starts_with('!')).then(|| Topic::File(word[at + 1..].into()))
}

/// The command that is typed in full comes first.
fn command_items(commands: &[Action], typed: &str) -> Vec<Item> {
    let mut matching: Vec<_> = commands.iter().filter(|c| c.name.starts_with(typed)).collect();
    matching.sort_by_key(|command| command.name != typed);
    matching.into_iter().map(Item::of_command).collect()
}

fn is_subsequence(query: &str, text: &str) -> bool {
    let mut rest = text.chars();
    query.chars().all(|wanted| rest.any(|c| c.eq_ignore_ascii_case(&wanted)))
}

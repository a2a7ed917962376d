//! Slash commands. One table, ours followed by the session's, drives dispatch, help and completion.

use anyhow::{Context, Result, bail, ensure};
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::chooser::{Chooser, Item};
use super::layout::{Row, hang, pad, prefixed, wrap};
use super::{Repl, keys, markdown, modal, status};
use crate::os;
use crate::protocol::{Action, Command, Mode, UserMessage};
use crate::text::{self, counted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Own {
    Help,
    Status,
    Mode,
    Clear,
    Resume,
    Fork,
    Output,
    Copy,
    Init,
    Exit,
}

const OWN: [(Own, &str, &str, &str); 12] = [
    (Own::Help, "help", "", "Show the commands and keys"),
    (Own::Status, "status", "", "Show the model, folder and token use"),
    (Own::Mode, "mode", "[name]", "Show or set how much is done without asking"),
    (Own::Clear, "clear", "", "Clear the screen and start a new conversation"),
    (Own::Resume, "resume", "[id]", "Go back to an earlier conversation"),
    (Own::Resume, "sessions", "", "Search the earlier conversations"),
    (Own::Fork, "fork", "", "Go on in a copy of this conversation"),
    (Own::Output, "output", "[number]", "Open a tool call's full output; 1 is the latest"),
    (Own::Copy, "copy", "[code]", "Copy the last answer, or its last code block"),
    (Own::Init, "init", "", "Draft a short OPENJIUWEN.md for this project"),
    (Own::Exit, "exit", "", "Leave"),
    (Own::Exit, "quit", "", "Leave"),
];

const MODES: [(Mode, &str); 4] = [
    (Mode::Plan, "Reads and proposes; changes nothing"),
    (Mode::Ask, "Asks before it changes anything"),
    (Mode::Auto, "Works freely inside the project"),
    (Mode::Full, "Never asks, and has no sandbox"),
];

const INIT_PROMPT: &str = "Look through this project and write OPENJIUWEN.md in its root, or \
    improve the one that is there. Keep it under 40 lines, in the language of the project's docs: \
    the commands to build, test and lint, and the conventions and traps that a newcomer could not \
    guess. Leave out what the file tree or another rules file already says, and what you have not \
    checked.";

/// What the user means by what they sent.
pub enum Intent<'a> {
    Shell(&'a str),
    Own(Own, &'a str),
    Action(Command),
    Unknown(&'a str),
    Message,
}

impl Intent<'_> {
    /// Whether it has to wait until the running turn is over.
    pub fn waits(&self) -> bool {
        match self {
            Self::Shell(_) | Self::Action(_) => true,
            Self::Own(own, _) => matches!(own, Own::Clear | Own::Resume | Own::Fork | Own::Init),
            Self::Unknown(_) | Self::Message => false,
        }
    }
}

/// A Chinese input method types a full-width slash, and shells are left with a bare word.
pub fn as_meant(typed: String) -> String {
    match typed.strip_prefix('／') {
        Some(rest) if rest.starts_with(|c: char| c.is_ascii_alphabetic()) => format!("/{rest}"),
        _ if matches!(typed.trim(), "exit" | "quit") => "/exit".into(),
        _ => typed,
    }
}

pub fn table(actions: &[Action]) -> Vec<Action> {
    let mut table =
        OWN.map(|(_, name, arguments, summary)| Action::new(name, arguments, summary)).to_vec();
    for action in actions {
        if table.iter().all(|earlier| earlier.name != action.name) {
            table.push(action.clone());
        }
    }
    table
}

impl Repl {
    pub(super) fn intent<'a>(&self, text: &'a str) -> Intent<'a> {
        if let Some(command) = text.strip_prefix('!') {
            return Intent::Shell(command);
        }
        let name = text.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
        let Some(name) = name.filter(|name| !name.is_empty()) else { return Intent::Message };
        if let Some((own, ..)) = OWN.iter().find(|(_, own_name, ..)| *own_name == name) {
            return Intent::Own(*own, text[name.len() + 1..].trim());
        }
        let is_like_a_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c));
        match Command::from_input(UserMessage::from_person(text), &self.composer.commands) {
            action @ Command::Action { .. } => Intent::Action(action),
            _ if is_like_a_name && !self.config.places.resolve(&text[..=name.len()]).exists() => {
                Intent::Unknown(name)
            }
            _ => Intent::Message,
        }
    }

    pub(super) fn no_such_command(&self, name: &str) -> anyhow::Error {
        let names = self.composer.commands.iter().map(|command| &*command.name);
        match text::nearest(name, names).first() {
            Some(nearest) => anyhow::anyhow!("There is no /{name}. Did you mean /{nearest}?"),
            None => anyhow::anyhow!("There is no /{name}. /help lists the commands."),
        }
    }

    pub(super) async fn run_own(&mut self, own: Own, arguments: &str) -> Result<()> {
        match own {
            Own::Help => self.show_help(),
            Own::Status => self.show_status(),
            Own::Mode => self.choose_mode(arguments)?,
            Own::Clear => self.start_afresh().await?,
            Own::Resume => self.resume(arguments).await?,
            Own::Fork => self.fork().await?,
            Own::Output => self.open_output(arguments).await?,
            Own::Copy => self.copy(arguments).await?,
            Own::Init => self.start(Command::Prompt(UserMessage::from_person(INIT_PROMPT))),
            Own::Exit => self.is_leaving = true,
        }
        Ok(())
    }

    fn show_help(&mut self) {
        let commands = self.composer.commands.iter().map(Item::of_command).collect();
        self.show_definitions(commands);
        self.show_definitions(keys::HELP.map(|(keys, effect)| Item::new(keys, effect)).into());
    }

    fn show_status(&mut self) {
        let (status, location) = (&self.status, &self.location);
        let endpoint = self.config.endpoint().ok().filter(|_| !self.config.is_remote());
        let endpoint = endpoint.map(|endpoint| endpoint.address());
        let facts = [
            ("Model", status.model.clone()),
            ("Endpoint", endpoint.unwrap_or_default()),
            ("Mode", status.mode.name().into()),
            ("Folder", location.folder.clone()),
            ("Branch", location.branch.clone().unwrap_or_default()),
            ("Conversation", self.session.id.clone()),
            ("Context", status::context(status)),
            ("Requests", status.usage.requests.to_string()),
            (
                "Used",
                if status.usage.requests > 0 { status.usage.to_string() } else { String::new() },
            ),
        ];
        let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
        self.show_definitions(known.map(|(name, value)| Item::new(name, value)).collect());
    }

    /// Two columns; a label that is too long for the first gets a row of its own.
    fn show_definitions(&mut self, items: Vec<Item>) {
        let columns = self.terminal.columns;
        let widths = items.iter().map(|item| text::width(&item.label) + 2);
        let indent = widths.filter(|width| *width <= (columns * 2 / 5).min(26)).max().unwrap_or(2);
        let rows = items.into_iter().flat_map(|Item { label, detail, .. }| {
            let (label, blank) = (label.cyan(), Span::raw(" ".repeat(indent)));
            let detail = text::one_line(&detail, 200);
            if label.width() + 2 > indent {
                return [wrap(label, columns), hang(blank, detail, columns)].concat();
            }
            let rows = wrap(detail, columns.saturating_sub(indent));
            prefixed(&pad(Row::from(label), indent).spans, &[blank], rows)
        });
        self.transcript.block(rows.collect());
    }

    fn choose_mode(&mut self, name: &str) -> Result<()> {
        if !name.is_empty() {
            let mode = Mode::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(name));
            self.set_mode(mode.context("the modes are plan, ask, auto and full")?);
        }
        let shown = MODES.iter().filter(|(mode, _)| name.is_empty() || *mode == self.status.mode);
        let mark = |mode| if mode == self.status.mode { '›' } else { ' ' };
        let items = shown
            .map(|(mode, effect)| Item::new(format!("{} {}", mark(*mode), mode.name()), *effect));
        self.show_definitions(items.collect());
        Ok(())
    }

    pub(super) async fn open_output(&mut self, number: &str) -> Result<()> {
        self.flush();
        let calls: Vec<_> = self.transcript.calls.iter().rev().collect();
        ensure!(!calls.is_empty(), "no tool has been called yet");
        let at = match number.parse::<usize>() {
            Ok(number) if (1..=calls.len()).contains(&number) => Some(number - 1),
            _ if !number.is_empty() => {
                bail!("give a number from 1, the latest call, to {}", calls.len())
            }
            _ if calls.len() == 1 => Some(0),
            _ => {
                let items = calls
                    .iter()
                    .map(|call| Item::new(format!("{} {}", call.name, call.subject), ""));
                let preview = async |at: usize, columns| calls[at].preview(columns);
                let chooser = Chooser::new("Open which call?", items.collect());
                modal::pick(&mut self.terminal, chooser, preview).await?
            }
        };
        let Some(call) = at.map(|at| calls[at]) else { return Ok(()) };
        let output = call.whole_output(&self.config.places);
        let output = self.config.secrets()?.mask(&output);
        modal::page(&mut self.terminal, |columns| call.in_full(&output, columns)).await
    }

    async fn copy(&mut self, what: &str) -> Result<()> {
        let answer = &self.transcript.last_answer;
        ensure!(!answer.is_empty(), "there is no answer to copy yet");
        let text = match what {
            "" => answer.clone(),
            "code" => {
                markdown::last_code_block(answer).context("the last answer has no code block")?
            }
            _ => bail!("use /copy for the whole answer, or /copy code for its last code block"),
        };
        // It may be pasted into a terminal.
        let text = text::inert(&text).into_owned();
        let size = counted(text.lines().count(), "line");
        self.terminal.offer_to_clipboard(&text)?;
        let is_sure =
            tokio::task::spawn_blocking(move || os::terminal::copy_to_clipboard(&text)).await?;
        self.transcript.inform(&if is_sure {
            format!("Copied {size}.")
        } else {
            format!(
                "Sent {size} to the terminal's clipboard. Some terminals must be set to allow that."
            )
        });
        Ok(())
    }
}

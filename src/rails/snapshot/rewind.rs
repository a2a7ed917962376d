//! Going back to before an earlier turn: the files, the conversation or both.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::actions::{UndoActions, listed};
use crate::agent::{Agent, Attendance, History, PENDING_QUESTION, Turn};
use crate::protocol::{Answer, Choice, ChoiceOption, Entry, Event, Message, Question, UserMessage};
use crate::snapshot::Turns;
use crate::store::{Origin, REWOUND_TO};
use crate::text;

const TODOS: &str = "todos";
/// What goes back with the messages. The rest, such as money spent, stays as it is.
const REWOUND_STATE: [&str; 2] = [TODOS, "planning"];
const MAX_OFFERED: usize = 20;
const SCOPES: [(&str, &str); 3] = [
    ("both", "The files and the conversation"),
    ("files", "The model remembers, and is told"),
    ("conversation", "The files stay as they are"),
];

/// Where a turn starts in the journal.
struct Start {
    number: u32,
    at: usize,
    prompt: String,
}

impl UndoActions {
    pub(super) async fn rewind(&self, turn: &Turn, arguments: &str) -> Result<String> {
        let agent = &turn.agent;
        ensure!(agent.history().turn_number() > 0, "there is no earlier turn to go back to");
        let mut entries = self.store.read(&agent.session_id).await?.entries;
        let Some((start, scope)) = choose(turn, starts(&entries), arguments).await? else {
            return Ok("Nothing was rewound.".into());
        };
        let (number, mut report) = (start.number, Vec::new());
        let mut files_match = scope == "both";
        if scope != "conversation" {
            let undone =
                self.with(agent, move |all, id| all.undo(id, Turns::Since(number), id)).await?;
            files_match &= undone.left_alone == 0;
            report.push(
                listed(&undone).unwrap_or("No changes to files are on record since then.".into()),
            );
            let origins: Vec<Origin> = agent.history().kept(Origin::KEY).unwrap_or_default();
            for Origin { id, last_turn } in origins.iter().rev().filter(|it| number <= it.last_turn)
            {
                files_match = false;
                report.push(format!(
                    "This is a fork, so changes up to turn {last_turn} were left as they are. \
                     `agent undo -r {id}` takes them back, a turn at a time."
                ));
            }
        }
        if scope != "files" {
            entries.truncate(start.at);
            go_back(agent, number, entries.into_iter().collect(), files_match).await?;
            self.snapshots.rewind_notices(&agent.session_id, number)?;
            report
                .push(format!("The conversation is as it was before turn {number}, which began:"));
            report.push(text::fenced("text", &start.prompt));
        }
        Ok(report.join("\n\n"))
    }
}

fn starts(entries: &[Entry]) -> Vec<Start> {
    let mut starts: Vec<Start> = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        if let Entry::Turn { number, .. } = *entry {
            starts.push(Start { number, at, prompt: String::new() });
        } else if let Entry::Message(message) = entry
            && let Some(prompt) = message.prompt()
            && let Some(start) = starts.last_mut().filter(|start| start.prompt.is_empty())
        {
            start.prompt = prompt.to_owned();
        }
    }
    starts
}

/// Asks for what the arguments leave open. None if the user thinks better of it.
async fn choose(
    turn: &Turn,
    starts: Vec<Start>,
    arguments: &str,
) -> Result<Option<(Start, String)>> {
    let mut words = arguments.split_whitespace().map(String::from);
    let (mut number, mut scope) = (words.next(), words.next());
    if number.is_none() {
        let latest = starts.iter().rev().take(MAX_OFFERED);
        let offers = latest.map(|start| (start.number.to_string(), &*start.prompt));
        number = pick(turn, "Go back to before which turn?", offers.collect()).await?;
    }
    let Some(number) = number else { return Ok(None) };
    let start = starts.into_iter().find(|start| start.number.to_string() == number.trim());
    let start = start.with_context(|| format!("this conversation has no turn \"{number}\""))?;
    if scope.is_none() {
        let offers = SCOPES.map(|(scope, meaning)| (scope.to_owned(), meaning));
        scope = pick(turn, "What should go back?", offers.into()).await?;
    }
    let Some(scope) = scope else { return Ok(None) };
    let is_known = SCOPES.iter().any(|(known, _)| *known == scope);
    ensure!(is_known, "cannot rewind \"{scope}\"; use files, conversation or both");
    Ok(Some((start, scope)))
}

async fn pick(turn: &Turn, question: &str, offers: Vec<(String, &str)>) -> Result<Option<String>> {
    // Only a turn can be suspended on a question.
    if turn.agent.link.attendance != Attendance::Present {
        bail!("give the turn and what to put back, as in /rewind 3 both");
    }
    let option = |(label, meaning)| ChoiceOption {
        label,
        description: text::one_line(meaning, 80),
        preview: None,
    };
    let (header, options) = ("Rewind".into(), offers.into_iter().map(option).collect());
    let choice = Choice { header, question: question.into(), options, multi_select: false };
    Ok(match turn.ask(Question::Choices(vec![choice])).await? {
        Answer::Picked(picks) => picks.into_iter().flatten().next(),
        Answer::Text(typed) => Some(typed),
        _ => None,
    })
}

async fn go_back(agent: &Agent, number: u32, earlier: History, files_match: bool) -> Result<()> {
    agent.keep(PENDING_QUESTION, ()).await?;
    agent.record(Entry::Window(earlier.messages().to_vec())).await?;
    agent.keep(REWOUND_TO, number).await?;
    for key in REWOUND_STATE {
        agent.keep(key, earlier.kept::<Value>(key)).await?;
    }
    agent.emit(Event::Todos(earlier.kept(TODOS).unwrap_or_default()));
    if !files_match {
        let note = "The user has rewound this conversation. Files may still hold changes that you \
            do not remember.";
        agent.record(Message::User(UserMessage::from_program(note))).await?;
    }
    Ok(())
}

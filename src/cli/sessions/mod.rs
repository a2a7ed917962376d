//! `agent sessions`.

mod search;
pub mod waiting;

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use jiff::tz::TimeZone;
use serde_json::json;

use super::Globals;
use crate::protocol::StopReason;
use crate::store::{self, Conversation, Detail, Store, Summary};
use crate::text::{inert, one_line};

#[derive(Default, Args)]
pub struct Sessions {
    #[command(subcommand)]
    task: Option<Task>,
}

#[derive(Subcommand)]
enum Task {
    /// List conversations, the latest first (the default)
    List {
        /// Only those of this project
        #[arg(long)]
        here: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print a conversation, with a line for each tool call
    Show {
        /// The conversation's id, or its start
        id: String,
    },
    /// Find the conversations that mention some text, in upper or lower case
    Search {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Print all of a conversation, tool output included
    Export {
        /// The conversation's id, or its start
        id: String,
        #[arg(short, long, value_enum, default_value_t)]
        format: Format,
    },
    /// Remove conversations for good
    Rm {
        /// Their ids, or the start of each
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Markdown,
    /// The journal's own format
    Jsonl,
}

impl Sessions {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let config = globals.flags.load_for_client()?;
        let store = &*store::reachable(&config)?;
        let out = &mut BufWriter::with_capacity(64 << 10, io::stdout());
        match self.task.unwrap_or(Task::List { here: false, json: false }) {
            Task::List { here, json } => {
                let project = &config.places.project_root;
                let all = if here { store.list_in(project).await? } else { store.list().await? };
                if json { write_json(&all, out)? } else { write_table(&all, out)? }
            }
            Task::Show { id } => {
                let transcript = store::transcript(&read(store, &id).await?, Detail::Brief);
                out.write_all(inert(&transcript).as_bytes())?;
            }
            Task::Search { text } => search::run(store, &text.join(" "), out).await?,
            Task::Export { id, format } => export(&read(store, &id).await?, format, out)?,
            Task::Rm { ids } => remove(store, &ids, out).await?,
        }
        out.flush()?;
        Ok(StopReason::Done)
    }
}

async fn read(store: &(dyn Store + 'static), prefix: &str) -> Result<Conversation> {
    let conversation = store.read(&store.find(prefix).await?).await?;
    conversation.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
    Ok(conversation)
}

fn export(conversation: &Conversation, format: Format, out: &mut impl Write) -> Result<()> {
    let text = match format {
        Format::Markdown => store::transcript(conversation, Detail::Full),
        Format::Jsonl => store::json_lines(Some(&conversation.header), &conversation.entries)?,
    };
    let text = if io::stdout().is_terminal() { inert(&text) } else { text.as_str().into() };
    Ok(out.write_all(text.as_bytes())?)
}

/// A mistake in any id removes nothing.
async fn remove(
    store: &(dyn Store + 'static),
    prefixes: &[String],
    out: &mut impl Write,
) -> Result<()> {
    let mut ids = std::collections::BTreeSet::new();
    for prefix in prefixes {
        ids.insert(store.find(prefix).await?);
    }
    for id in ids {
        store.remove(&id).await?;
        writeln!(out, "Removed {}", inert(&id))?;
    }
    Ok(())
}

fn write_table(all: &[Summary], out: &mut impl Write) -> io::Result<()> {
    if all.is_empty() {
        note("There are no conversations yet.");
    }
    let zone = TimeZone::system();
    all.iter().try_for_each(|summary| write_row(summary, &zone, out))
}

fn write_row(summary: &Summary, zone: &TimeZone, out: &mut impl Write) -> io::Result<()> {
    let Summary { header, updated_at } = summary;
    let updated = zone.to_datetime(*updated_at).strftime("%Y-%m-%d %H:%M");
    let project = one_line(header.project.rsplit(['/', '\\']).next().unwrap_or_default(), 16);
    let padding = " ".repeat(16usize.saturating_sub(crate::text::width(&project)));
    let row = format!("{}  {updated}  {project}{padding}  {}", header.id, header.title);
    writeln!(out, "{}", inert(&row))
}

fn write_json(all: &[Summary], out: &mut impl Write) -> io::Result<()> {
    let objects = all.iter().map(|Summary { header, updated_at }| {
        json!({
            "session_id": header.id,
            "title": header.title,
            "project": header.project,
            "model": header.model,
            "created_at": header.created_at,
            "updated_at": updated_at,
        })
    });
    serde_json::to_writer_pretty(&mut *out, &Vec::from_iter(objects))?;
    writeln!(out)
}

fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", inert(text));
}

//! `agent completions` and `agent man`, both made from the definitions of the flags.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use roff::{Roff, bold, italic, roman};

use super::Cli;
use crate::protocol::StopReason;

const ENVIRONMENT: [(&str, &str); 2] = [
    (
        "OPENJIUWEN_API_KEY, OPENJIUWEN_API_BASE, OPENJIUWEN_PROVIDER, OPENJIUWEN_MODEL",
        "The endpoint and the model. A flag comes before a variable, and a variable before a file.",
    ),
    ("NO_COLOR", "Turns colour off."),
];
const FILES: [(&str, &str); 3] = [
    ("~/.openjiuwen/settings.json", "Your settings. Conversations are kept in the same folder."),
    (".openjiuwen/settings.json", "A project's settings, which count once you trust it."),
    ("OPENJIUWEN.md", "Rules for the model, in a project's root or in ~/.openjiuwen."),
];
const EXIT_STATUS: [(&str, &str); 7] = [
    ("0", "Done."),
    ("1", "An error."),
    ("2", "Bad arguments or unusable input."),
    ("3", "Stopped by a limit."),
    ("4", "Suspended on a question."),
    ("5", "A --verify check still fails."),
    ("130", "Interrupted."),
];

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
    /// The command to complete
    #[arg(long, default_value = "agent", value_parser = ["agent", "openjiuwen"])]
    name: String,
}

impl Completions {
    pub fn execute(self) -> Result<StopReason> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), self.name, &mut script);
        io::stdout().write_all(&script)?;
        Ok(StopReason::Done)
    }
}

pub fn print_man_page() -> Result<StopReason> {
    let mut agent = Cli::command().disable_help_subcommand(true);
    agent.build();
    let mut page = Roff::new();
    page.control("TH", ["AGENT", "1", "\"\"", agent.render_version().trim()]);
    page.control("SH", ["NAME"]).text([roman(format!("agent, openjiuwen - {}", about(&agent)))]);
    page.control("SH", ["SYNOPSIS"]).text([bold(usage(&mut agent))]);
    page.control("SH", ["OPTIONS"]);
    agent.get_arguments().for_each(|argument| describe_argument(&mut page, argument));
    page.control("SH", ["COMMANDS"]);
    describe_commands(&mut page, &mut agent);
    for (title, entries) in
        [("ENVIRONMENT", &ENVIRONMENT[..]), ("FILES", &FILES), ("EXIT STATUS", &EXIT_STATUS)]
    {
        page.control("SH", [title]);
        for (term, meaning) in entries {
            page.control("TP", []).text([italic(*term)]).text([roman(*meaning)]);
        }
    }
    page.to_writer(&mut io::stdout())?;
    Ok(StopReason::Done)
}

fn describe_commands(page: &mut Roff, parent: &mut Command) {
    for command in parent.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        page.control("SS", []).text([roman(usage(command))]).text([roman(about(command))]);
        let own = command.get_arguments().filter(|a| !a.is_global_set() && a.get_id() != "help");
        own.for_each(|argument| describe_argument(page, argument));
        describe_commands(page, command);
    }
}

fn describe_argument(page: &mut Roff, argument: &Arg) {
    if argument.is_hide_set() {
        return;
    }
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    let short = short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    let choices = argument.get_possible_values();
    let choices: Vec<_> = choices.iter().map(|choice| choice.get_name()).collect();
    if !choices.is_empty() {
        help += &format!(" [one of: {}]", choices.join(", "));
    }
    if let [default] = argument.get_default_values()
        && argument.get_action().takes_values()
    {
        help += &format!(" [default: {}]", default.display());
    }
    page.control("TP", []).text([bold(format!("{short}{argument}"))]).text([roman(help.trim())]);
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

/// Its first form, without the heading.
fn usage(command: &mut Command) -> String {
    let usage = command.render_usage().to_string();
    usage.lines().next().unwrap_or_default().trim_start_matches("Usage: ").into()
}

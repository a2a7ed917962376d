//! `agent run` and `agent resume`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use super::Globals;
use super::sessions::waiting::Target;
use crate::config::{Config, read_json};
use crate::protocol::{Answer, Command, Outcome, StopReason, UserMessage};
use crate::runner::{self, Format, Runner};
use crate::session::{Attendance, Options, Session, Start};
use crate::tools::files::read_image;

#[derive(Default, Args)]
pub struct Run {
    /// What to do. Piped input is sent along; `-` waits for it however long it takes
    prompt: Vec<String>,
    /// Show the model this image too
    #[arg(long, value_name = "FILE")]
    image: Vec<String>,
    /// What to do when a call needs a person's approval or answer
    #[arg(long, value_enum, default_value_t)]
    on_ask: OnAsk,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum OnAsk {
    /// Refuse the call and go on
    #[default]
    Deny,
    /// Save the question and exit 4, for `agent resume`
    Suspend,
}

#[derive(Default, Args)]
struct OutputFlags {
    /// What to write to stdout
    #[arg(short = 'f', long, value_enum, value_name = "FORMAT", default_value_t)]
    output_format: Format,
    /// A JSON Schema that the final answer must pass
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
}

impl OutputFlags {
    async fn open(&self, config: Arc<Config>, mut options: Options) -> Result<Session> {
        if let Some(path) = &self.output_schema {
            let schema = read_json(path)?;
            let missing = || format!("{} is missing or empty", path.display());
            options.output_schema = Some(schema.with_context(missing)?);
        }
        Session::reach(config, options).await
    }
}

impl Run {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let mut runner = Runner::new(self.output.output_format, globals.flags.verbose);
        let result = self.work(globals, &mut runner).await;
        Ok(runner.finish(result))
    }

    async fn work(&self, globals: &Globals, runner: &mut Runner) -> Result<Outcome> {
        let prompt = runner::read_prompt(&self.prompt)?;
        if let Some(warning) = prompt.warning {
            runner.warn(warning)?;
        }
        let attendance = match self.on_ask {
            OnAsk::Deny => Attendance::Absent,
            OnAsk::Suspend => Attendance::Suspend,
        };
        let config = globals.flags.load_for_client()?;
        let image = |path: &String| read_image(&config.places, &config.places.resolve(path));
        let images = self.image.iter().map(image).collect::<Result<_>>()?;
        // A log or `env` that is piped in may hold the agent's own key.
        let secrets = config.secrets()?;
        let message =
            UserMessage { images, ..UserMessage::from_person(secrets.mask(&prompt.text)) };
        let session = self.output.open(config, globals.continuation.options(attendance)).await?;
        let mut job = Command::from_input(message, &session.actions);
        job.attach(&secrets.mask(&prompt.piped));
        runner.drive(session, job).await
    }
}

#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    reply: Reply,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Reply {
    /// Let the waiting call run
    #[arg(long)]
    approve: bool,
    /// Refuse the waiting call
    // Named like the global `--deny RULE`, which it takes the place of.
    #[arg(long, num_args = 0, default_missing_value = "", action = clap::ArgAction::Append)]
    deny: Vec<String>,
    /// Answer the waiting question. For an approval, this refuses and tells the model why
    #[arg(long, value_name = "TEXT")]
    answer: Option<String>,
}

impl Resume {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let mut runner = Runner::new(self.output.output_format, globals.flags.verbose);
        let answer = match self.reply.answer {
            Some(text) => Answer::Text(text),
            None if self.reply.approve => Answer::Yes,
            None => Answer::No(String::new()),
        };
        let work = async {
            let waiting = self.target.find(&globals.flags).await?;
            let start = Start::Resume(waiting.id.clone());
            let options = Options { start, ..Options::new(Attendance::Suspend) };
            let session = self.output.open(waiting.config.clone(), options).await?;
            waiting.confirm(&session)?;
            if let Some(notice) = waiting.notice {
                runner.inform(notice)?;
            }
            runner.drive(session, Command::Resume(answer)).await
        };
        let result = work.await;
        Ok(runner.finish(result))
    }
}

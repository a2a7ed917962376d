use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Jobs;
use super::job::Job;
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::config::Places;
use crate::os::shell::Shell;
use crate::permission::shell::MAX_COMMAND_BYTES;

const USUAL_SECONDS: u64 = 300;
const MAX_SECONDS: u64 = 3600;
const USUAL_OUTPUT_BYTES: usize = 20_000;
const MAX_OUTPUT_BYTES: usize = 200_000;
const SHOW_OUTPUT_EVERY: Duration = Duration::from_millis(50);

pub struct Bash {
    pub places: Arc<Places>,
    pub shell: Shell,
    pub jobs: Arc<Jobs>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    #[serde(alias = "cmd")]
    command: String,
    /// Seconds, default 300
    timeout: Option<u64>,
    /// For servers and watchers; see the jobs tool
    #[serde(default)]
    run_in_background: bool,
    #[serde(default, alias = "cwd")]
    workdir: String,
    #[serde(default)]
    #[schemars(extend("unlisted" = true))]
    outside_sandbox: bool,
    #[schemars(extend("unlisted" = true))]
    max_output_chars: Option<usize>,
    #[serde(default)]
    #[schemars(extend("unlisted" = true))]
    shell_type: ShellType,
    /// The user is shown the command itself, not the model's account of it.
    #[serde(rename = "description")]
    #[schemars(extend("unlisted" = true))]
    _description: Option<String>,
}

impl Args {
    pub fn of(command: String, timeout: Option<u64>) -> Self {
        Self { command, timeout, ..Self::default() }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ShellType {
    #[default]
    Auto,
    Bash,
    Sh,
    Powershell,
    Cmd,
}

#[async_trait]
impl TypedTool for Bash {
    type Args = Args;
    const NAME: &str = "bash";

    fn description(&self) -> String {
        "Run a shell command, with no terminal or input. Each call starts afresh in the working \
         directory."
            .into()
    }

    fn subject(&self, args: Args) -> String {
        args.command
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        let cwd = self.places.resolve(&args.workdir);
        vec![Effect::Run { command: args.command, cwd, unconfined: args.outside_sandbox }]
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let job = self.start(&args, call).await?;
        if args.run_in_background {
            let id = self.jobs.adopt(job);
            return Ok(Output::text(format!("Started job {id}. {}", how_to_follow(id))));
        }
        let seconds = args.timeout.filter(|s| *s > 0).unwrap_or(USUAL_SECONDS).min(MAX_SECONDS);
        let stopped_because = tokio::select! {
            () = job.wait_for_shell() => None,
            () = self.keep_showing(&job, call) => None,
            () = call.turn.cancel.cancelled() => Some("Interrupted.".to_owned()),
            () = tokio::time::sleep(Duration::from_secs(seconds)) => Some(format!(
                "Timed out after {seconds} s. Raise timeout, or use run_in_background."
            )),
        };
        if stopped_because.is_some() {
            job.stop().await;
        }
        self.show_recent(&job, call);
        self.report(job, stopped_because)
    }
}

impl Bash {
    async fn start(&self, args: &Args, call: &Call<'_>) -> Result<Job> {
        ensure!(
            args.command.len() < MAX_COMMAND_BYTES,
            "the command is over {} KiB. Write it to a file and run that.",
            MAX_COMMAND_BYTES >> 10
        );
        let cwd = self.places.resolve(&args.workdir);
        ensure!(cwd.is_dir(), "{} is not a folder.", cwd.display());
        let shell = match &args.shell_type {
            ShellType::Auto => self.shell.clone(),
            other => Shell::named(&format!("{other:?}").to_lowercase())?,
        };
        let mut launch = shell.launch(&args.command, &cwd);
        launch.sandbox = call.grant.sandbox.clone();
        let budget =
            args.max_output_chars.unwrap_or(USUAL_OUTPUT_BYTES).clamp(200, MAX_OUTPUT_BYTES);
        self.jobs.start(&args.command, launch, budget).await
    }

    async fn keep_showing(&self, job: &Job, call: &Call<'_>) {
        loop {
            tokio::time::sleep(SHOW_OUTPUT_EVERY).await;
            self.show_recent(job, call);
        }
    }

    fn show_recent(&self, job: &Job, call: &Call<'_>) {
        let recent = job.output.lock().take_recent();
        if !recent.is_empty() {
            call.show_output(self.jobs.secrets.mask(&recent).into_owned());
        }
    }

    fn report(&self, job: Job, stopped_because: Option<String>) -> Result<Output> {
        let printed = job.output.lock().take();
        let mut lines =
            Vec::from_iter(Some(printed.trim_end().to_owned()).filter(|text| !text.is_empty()));
        if let Some(reason) = stopped_because {
            lines.push(format!("[{reason}]"));
            return Ok(Output::error(lines.join("\n")));
        }
        let progress = job.progress();
        let code =
            progress.exit.unwrap_or(Err("the command was lost".into())).map_err(|e| anyhow!(e))?;
        lines.push(format!("[exit code {code}]"));
        if !progress.all_gone {
            let id = self.jobs.adopt(job);
            lines.push(format!(
                "[What it started is still running as job {id}. {}]",
                how_to_follow(id)
            ));
        }
        Ok(Output { is_error: code != 0, exit_code: Some(code), ..Output::text(lines.join("\n")) })
    }
}

fn how_to_follow(id: u32) -> String {
    format!("Call jobs with {{\"action\":\"read\" or \"stop\",\"id\":{id}}}.")
}

//! The flags that every subcommand takes, before or after its name.

use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::{Args, FromArgMatches};
use serde::Serialize;
use serde_json::Value;

use crate::config::{Config, Environment, Overrides, Places};
use crate::session::{Attendance, Options, Start};

/// Each field that is serialised stands for the setting of the same name.
#[derive(Clone, Default, Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Flags {
    /// The model to use
    #[arg(short, long, global = true, help_heading = "Model")]
    model: Option<String>,
    /// A provider's name, which implies its address
    #[arg(long, global = true, value_name = "NAME", help_heading = "Model")]
    provider: Option<String>,
    /// The key. Other users can see arguments, so prefer OPENJIUWEN_API_KEY
    #[arg(long, global = true, value_name = "KEY", help_heading = "Model")]
    api_key: Option<String>,
    /// The endpoint's address
    #[arg(
        long,
        visible_alias = "base-url",
        global = true,
        value_name = "URL",
        help_heading = "Model"
    )]
    api_base: Option<String>,
    /// Turn reasoning on, or set it with =off, =low, =medium or =high
    #[arg(long, global = true, value_name = "LEVEL", help_heading = "Model")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    thinking: Option<String>,
    /// Use this entry of "profiles" in the settings
    #[arg(long, global = true, value_name = "NAME", help_heading = "Model")]
    profile: Option<String>,
    /// Take the model from a DataAgent YAML file
    #[arg(long, global = true, value_name = "FILE", help_heading = "Model")]
    #[serde(skip)]
    config: Option<std::path::PathBuf>,
    /// The sampling temperature
    #[arg(long, global = true, value_name = "NUMBER", help_heading = "Model")]
    temperature: Option<f64>,

    /// How much may be done without asking
    #[arg(long, global = true, value_parser = ["plan", "ask", "auto", "full"], help_heading = "Permissions")]
    mode: Option<String>,
    /// Allow calls like 'bash(cargo test*)' without asking
    #[arg(long, global = true, value_name = "RULE", help_heading = "Permissions")]
    allow: Vec<String>,
    /// Refuse calls like 'bash(git push*)', whatever else allows them
    #[arg(long, global = true, value_name = "RULE", help_heading = "Permissions")]
    deny: Vec<String>,
    /// Let it work in this folder too
    #[arg(long = "add-dir", global = true, value_name = "DIR", help_heading = "Permissions")]
    add_dirs: Vec<String>,
    /// Let sandboxed commands reach the network
    #[arg(long, global = true, help_heading = "Permissions")]
    network: bool,
    /// Use the project's own settings, hooks and servers for this run
    #[arg(long, global = true, help_heading = "Permissions")]
    #[serde(skip)]
    trust: bool,

    /// A command that must pass before the work counts as done
    #[arg(long, global = true, value_name = "COMMAND", help_heading = "Limits")]
    verify: Vec<String>,
    /// Model calls in one turn [default: 30]
    #[arg(long, global = true, value_name = "COUNT", help_heading = "Limits")]
    max_iterations: Option<u32>,
    /// Tokens in one reply [default: 8192]
    #[arg(long, global = true, value_name = "COUNT", help_heading = "Limits")]
    max_tokens: Option<u64>,
    /// Stop a turn once it has cost this much
    #[arg(long, global = true, value_name = "DOLLARS", help_heading = "Limits")]
    max_cost: Option<f64>,
    /// Stop a turn after this long
    #[arg(long, global = true, value_name = "SECONDS", help_heading = "Limits")]
    max_time: Option<f64>,
    /// Give up on a model that stays silent for this long
    #[arg(long, global = true, value_name = "SECONDS", help_heading = "Limits")]
    timeout: Option<f64>,

    /// Where the agent keeps its own data
    #[arg(short, long, global = true, value_name = "DIR")]
    workspace: Option<String>,
    /// Work on this `agent web` server
    #[arg(long = "remote", global = true, value_name = "URL")]
    server_url: Option<String>,
    /// Show more of the reasoning, and of the output of commands
    #[arg(short, long, global = true)]
    #[serde(skip)]
    pub verbose: bool,
}

impl Flags {
    /// When a list is given on both sides of the subcommand, clap keeps only the later part. A
    /// lost `--deny` would be dangerous, so the earlier part is parsed again on its own.
    pub fn restore_lists_before_subcommand(&mut self) {
        if self.lists().iter().all(|list| list.is_empty()) {
            return;
        }
        let alone = Self::augment_args(clap::Command::new("agent"));
        let alone = Continuation::augment_args(alone).allow_external_subcommands(true);
        let Ok(mut earlier) = alone.try_get_matches().and_then(|m| Self::from_arg_matches(&m))
        else {
            return;
        };
        for (list, earlier) in self.lists().into_iter().zip(earlier.lists()) {
            earlier.retain(|item| !list.contains(item));
            list.splice(..0, earlier.drain(..));
        }
    }

    fn lists(&mut self) -> [&mut Vec<String>; 4] {
        [&mut self.allow, &mut self.deny, &mut self.add_dirs, &mut self.verify]
    }

    pub fn overrides(&self) -> Overrides {
        let Ok(Value::Object(mut settings)) = serde_json::to_value(self) else {
            unreachable!("a struct serialises to an object");
        };
        // A switch or list that was not given must not hide the setting.
        settings
            .retain(|_, value| *value != false && value.as_array().is_none_or(|l| !l.is_empty()));
        let (config_file, to_repeat) = (self.config.clone(), self.to_repeat());
        Overrides { settings, config_file, trust: self.trust, to_repeat }
    }

    /// They are printed, so a word stands in for what may be secret.
    fn to_repeat(&self) -> Vec<String> {
        let address = |url: &String| if url.contains(['@', '?']) { "URL" } else { url }.to_owned();
        let valued = [
            ("--config", self.config.as_ref().map(|path| path.to_string_lossy().into())),
            ("--profile", self.profile.clone()),
            ("--provider", self.provider.clone()),
            ("--api-base", self.api_base.as_ref().map(address)),
            ("--api-key", self.api_key.as_ref().map(|_| "KEY".into())),
            ("--model", self.model.clone()),
        ];
        let given = valued.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
        given.flatten().chain(self.trust.then(|| "--trust".into())).collect()
    }

    /// For a subcommand that works on this machine, whatever `serverUrl` says.
    pub fn load(&self) -> Result<Arc<Config>> {
        ensure!(
            self.server_url.is_none(),
            "--remote works with chat, run, resume and sessions. A slash command runs on the \
             server too, as in: agent --remote URL -c run /undo"
        );
        self.load_for_client()
    }

    pub fn load_for_client(&self) -> Result<Arc<Config>> {
        let (places, environment) = (Places::of_this_process()?, Environment::of_this_process());
        Ok(Arc::new(Config::load(places, environment, &self.overrides())?))
    }
}

/// Which conversation to go on with.
#[derive(Clone, Default, Args)]
#[command(next_help_heading = "Conversation")]
pub struct Continuation {
    /// Go on with this project's latest conversation
    #[arg(short = 'c', long = "continue", global = true)]
    latest: bool,
    /// Go on with the conversation whose id starts with this
    #[arg(short, long, global = true, value_name = "ID", conflicts_with = "latest")]
    resume: Option<String>,
    /// Go on in a copy of that conversation, or of the latest
    #[arg(long, global = true)]
    fork: bool,
}

impl Continuation {
    pub fn options(&self, attendance: Attendance) -> Options {
        let start = match &self.resume {
            Some(prefix) => Start::Resume(prefix.clone()),
            None if self.latest || self.fork => Start::Latest,
            None => Start::New,
        };
        let extra_rail = Some(crate::auto_harness::slash_command as _);
        Options { start, fork: self.fork, extra_rail, ..Options::new(attendance) }
    }
}

//! Calling git, with no hooks and with none of the agent's keys in its environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::config::Config;
use crate::os::process::{Child, Launch, Launcher, Streams};
use crate::os::sandbox::{Policy, Route};
use crate::text::{self, Secrets};

const MAX_OUTPUT_BYTES: u64 = 512 << 20;
const MAX_ERROR_BYTES: usize = 1500;
/// Each would have git start a program, leave files out, or write in the user's repository.
const OVERRIDES: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// A git hook has these set, and they would lead every command to that repository.
const REDIRECTIONS: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

#[derive(Clone)]
pub struct Git {
    launcher: Launcher,
    secrets: Secrets,
    folder: PathBuf,
    variables: Vec<(String, String)>,
    /// How many settings the environment holds.
    settings: usize,
    sandbox: Option<Policy>,
}

impl Git {
    pub fn new(config: &Config) -> Result<Self> {
        for name in REDIRECTIONS {
            ensure!(config.environment.get(name).is_none(), "unset {name} for auto-harness");
        }
        let (secrets, count) = (config.secrets()?, config.environment.get("GIT_CONFIG_COUNT"));
        Ok(Self {
            launcher: Launcher::new(secrets.clone()),
            secrets,
            folder: config.places.cwd.clone(),
            variables: vec![("GIT_TERMINAL_PROMPT".into(), "0".into())],
            settings: count.and_then(|count| count.parse().ok()).unwrap_or(0),
            sandbox: None,
        })
    }

    pub fn has_sandbox(&self) -> bool {
        self.launcher.route() != Route::None
    }

    pub fn at(&self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    pub fn confined(self, policy: Policy) -> Self {
        Self { sandbox: self.has_sandbox().then_some(policy), ..self }
    }

    pub fn with_variable(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.variables.push((name.into(), value.as_ref().to_string_lossy().into()));
        self
    }

    /// It goes by the environment, since anyone can read a process's arguments.
    pub fn with_setting(mut self, key: &str, value: &str) -> Self {
        let index = self.settings;
        self.settings += 1;
        self.with_variable(&format!("GIT_CONFIG_KEY_{index}"), key)
            .with_variable(&format!("GIT_CONFIG_VALUE_{index}"), value)
            .with_variable("GIT_CONFIG_COUNT", (index + 1).to_string())
    }

    /// What it printed, without the last line break.
    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.feed(arguments, &[]).await?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').into())
    }

    /// None if it failed or printed nothing.
    pub async fn find(&self, arguments: &[&str]) -> Option<String> {
        self.run(arguments).await.ok().filter(|output| !output.is_empty())
    }

    pub async fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut launch = Launch::new("git", &self.folder);
        let overrides = OVERRIDES.iter().flat_map(|setting| ["-c", setting]);
        launch.arguments = overrides.chain(arguments.iter().copied()).map(Into::into).collect();
        launch.environment = self.variables.clone();
        launch.streams = Streams::Separate;
        launch.sandbox = self.sandbox.clone();
        let Child { mut process, stdout, stdin, stderr } = self.launcher.spawn(launch).await?;
        let (mut stdin, stderr) = stdin.zip(stderr).context("git has no pipes")?;
        let writing = async move {
            // If git has stopped reading, its exit code says why.
            let _ = stdin.write_all(input).await;
            Ok(())
        };
        let ending = async {
            let code = process.wait().await;
            // A connection that ssh keeps for later would hold the pipes open.
            process.kill();
            code
        };
        let name = arguments.first().unwrap_or(&"");
        let ended = tokio::try_join!(read_all(stdout), read_all(stderr), ending, writing);
        let (output, errors, code, ()) = ended.with_context(|| format!("git {name} failed"))?;
        let errors = String::from_utf8_lossy(&errors);
        let errors = self.secrets.mask(errors.trim());
        ensure!(code == 0, "git {name} failed: {}", text::tail(&errors, MAX_ERROR_BYTES));
        Ok(output)
    }
}

async fn read_all(pipe: impl AsyncRead + Unpin) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let count = pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await?;
    ensure!((count as u64) < MAX_OUTPUT_BYTES, "it gave over {} MiB", MAX_OUTPUT_BYTES >> 20);
    Ok(bytes)
}

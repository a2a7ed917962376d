//! Running hooks: all of one event at once, each bounded in time and output.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;

use super::settings::{Handler, Moment};
use super::verdict::{Exit, MAX_OUTPUT_BYTES, Verdict};
use crate::agent::Agent;
use crate::config::Places;
use crate::os::process::{Child, Launch, Launcher, Streams};
use crate::os::shell::Shell;
use crate::protocol::Mode;
use crate::text::{self, Secrets};

/// How long output is read after a hook has exited, if something that it started holds the pipes.
const LAST_OUTPUT: Duration = Duration::from_millis(50);
/// How long a closing session waits for what is still running, such as a notification.
const CLOSING_GRACE: Duration = Duration::from_secs(2);

pub struct Runner {
    pub(super) places: Arc<Places>,
    shell: Shell,
    launcher: Launcher,
    secrets: Secrets,
    /// Hooks that nobody waits for, and what hooks left running.
    lingering: Mutex<JoinSet<()>>,
}

impl Runner {
    pub fn new(places: Arc<Places>, shell: Shell, launcher: Launcher, secrets: Secrets) -> Self {
        Self { places, shell, launcher, secrets, lingering: Mutex::default() }
    }

    /// Dropping the future kills the hooks.
    pub async fn fire(
        self: &Arc<Self>,
        agent: &Agent,
        moment: Moment,
        handlers: &[&Handler],
        details: Value,
    ) -> Verdict {
        let input: Arc<str> = format!("{}\n", self.input(agent, moment, details)).into();
        // One that is in several settings files, or matches in several ways, runs once.
        let distinct = handlers.iter().enumerate().filter(|(at, h)| !handlers[..*at].contains(h));
        let (unwatched, awaited): (Vec<&Handler>, Vec<_>) =
            distinct.map(|(_, handler)| *handler).partition(|handler| handler.is_async);
        for handler in unwatched {
            let (runner, handler, input) = (self.clone(), handler.clone(), input.clone());
            self.linger(async move { drop(runner.run(&handler, &input).await) });
        }
        let exits = join_all(awaited.iter().map(|handler| self.run(handler, &input))).await;
        let mut verdict = Verdict::default();
        for (handler, exit) in awaited.iter().zip(exits) {
            if let Err(error) = exit.and_then(|exit| verdict.add(moment, &exit)) {
                let command = text::one_line(&self.secrets.mask(&handler.command), 80);
                let failure = format!("the {moment:?} hook `{command}` failed: {error:#}");
                verdict.objections.extend(handler.blocks_on_failure().then(|| failure.clone()));
                verdict.warnings.push(failure);
            }
        }
        verdict.warnings.drain(..).for_each(|warning| agent.warn(warning.trim_end()));
        verdict
    }

    pub async fn close(&self) {
        let lingering = std::mem::take(&mut *self.lingering.lock());
        let _ = tokio::time::timeout(CLOSING_GRACE, lingering.join_all()).await;
    }

    fn input(&self, agent: &Agent, moment: Moment, details: Value) -> Value {
        let mut input = details;
        input["hook_event_name"] = moment.name().into();
        input["session_id"] = json!(agent.session_id);
        // Scripts expect the key, but could not read our journal's format.
        input["transcript_path"] = "".into();
        input["cwd"] = self.places.cwd.to_string_lossy().into();
        input["permission_mode"] = match agent.link.mode() {
            Mode::Plan => "plan".into(),
            Mode::Ask => "default".into(),
            Mode::Auto => "auto".into(),
            Mode::Full => "bypassPermissions".into(),
        };
        if let Some(subagent) = agent.lineage.last() {
            (input["agent_id"], input["agent_type"]) = (json!(subagent.id), json!(subagent.kind));
        }
        input
    }

    async fn run(&self, handler: &Handler, input: &str) -> Result<Exit> {
        let child = self.launcher.spawn(self.launch(handler)?).await?;
        let limit = handler.timeout();
        let exit = tokio::time::timeout(limit, self.converse(child, input)).await;
        exit.map_err(|_| anyhow!("it took over {} s; raise its \"timeout\"", limit.as_secs_f64()))?
    }

    fn launch(&self, handler: &Handler) -> Result<Launch> {
        let (cwd, root) = (&self.places.cwd, self.places.project_root.to_string_lossy());
        let mut launch = match (&handler.args, &handler.shell) {
            (Some(arguments), _) => {
                let expand = |word: &String| word.replace("${CLAUDE_PROJECT_DIR}", &root);
                let arguments = arguments.iter().map(expand).collect();
                Launch { arguments, ..Launch::new(expand(&handler.command), cwd) }
            }
            (None, Some(shell)) => Shell::named(shell)?.launch(&handler.command, cwd),
            (None, None) => self.shell.launch(&handler.command, cwd),
        };
        launch.streams = Streams::Separate;
        launch.environment.push(("CLAUDE_PROJECT_DIR".into(), root.into()));
        Ok(launch)
    }

    async fn converse(&self, child: Child, input: &str) -> Result<Exit> {
        let Child { mut process, mut stdout, stdin, stderr } = child;
        let (mut stdin, mut stderr) = stdin.zip(stderr).context("it has no pipes")?;
        let (mut printed, mut complained) = (Vec::new(), Vec::new());
        let code = {
            // A hook need not read its input.
            let feed = async move { drop(stdin.write_all(input.as_bytes()).await) };
            let mut exchange = std::pin::pin!(async {
                tokio::join!(
                    feed,
                    drain(&mut stdout, &mut printed),
                    drain(&mut stderr, &mut complained)
                )
            });
            tokio::select! {
                _ = &mut exchange => process.wait().await?,
                code = process.wait() => {
                    let _ = tokio::time::timeout(LAST_OUTPUT, exchange).await;
                    code?
                }
            }
        };
        self.linger(async move {
            let (mut sink, mut other_sink) = (tokio::io::sink(), tokio::io::sink());
            let _ = tokio::join!(
                process.wait_for_all(),
                tokio::io::copy(&mut stdout, &mut sink),
                tokio::io::copy(&mut stderr, &mut other_sink),
            );
        });
        let readable = |bytes: &[u8]| self.secrets.mask(&String::from_utf8_lossy(bytes)).into();
        let is_stdout_cut = printed.len() > MAX_OUTPUT_BYTES;
        Ok(Exit { code, stdout: readable(&printed), is_stdout_cut, stderr: readable(&complained) })
    }

    fn linger(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut lingering = self.lingering.lock();
        while lingering.try_join_next().is_some() {}
        lingering.spawn(work);
    }
}

/// Reads to the end, and keeps the start.
async fn drain(pipe: &mut (impl AsyncRead + Unpin), kept: &mut Vec<u8>) {
    let _ = pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(kept).await;
    let _ = tokio::io::copy(pipe, &mut tokio::io::sink()).await;
}

//! Running a reply's calls. Each gets exactly one result, in call order, whatever happens to it.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use futures_util::{FutureExt, StreamExt, stream};

use super::{Call, Effect, Grant, NextTool, Output, Turn, arguments};
use crate::os::files::MAX_PATH_BYTES;
use crate::protocol::{Message, Stop, StopReason, ToolCall};

const MAX_PARALLEL_CALLS: usize = 16;
const MAX_PATH_PARTS: usize = 256;
/// How long a call that changes things gets, after a cancel, to stop and say how far it got.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

impl Turn {
    /// Sends a call that no model made through the rails. `grant.approved` says that the user
    /// asked for it.
    pub async fn call(&self, request: &ToolCall, grant: Grant) -> Result<Output> {
        let mut call = self.prepare(request).await;
        call.grant = grant;
        self.dispatch(call).await
    }

    pub(super) async fn run_open_calls(&self) -> Result<()> {
        let open = self.agent.history().open_calls();
        let mut batch = Vec::new();
        for request in &open {
            let call = self.prepare(request).await;
            let is_parallel = call.is_parallel();
            if !is_parallel {
                self.run_together(std::mem::take(&mut batch)).await?;
            }
            batch.push((request, call));
            if !is_parallel {
                self.run_together(std::mem::take(&mut batch)).await?;
            }
        }
        self.run_together(batch).await
    }

    pub(super) async fn close_open_calls(&self, reason: &str) -> Result<()> {
        let open = self.agent.history().open_calls();
        for call in open {
            let result = Output::error(reason).into_result(&call.id, &call.name);
            self.agent.record(Message::Tool(result)).await?;
        }
        Ok(())
    }

    async fn run_together(&self, batch: Vec<(&ToolCall, Call<'_>)>) -> Result<()> {
        let (requests, runs): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|(request, call)| (request, self.dispatch(call).boxed())).unzip();
        let mut outputs = stream::iter(runs).buffered(MAX_PARALLEL_CALLS);
        for request in requests {
            let Some(output) = outputs.next().await else { break };
            let result = output?.into_result(&request.id, &request.name);
            self.agent.record(Message::Tool(result)).await?;
        }
        Ok(())
    }

    pub async fn prepare(&self, request: &ToolCall) -> Call<'_> {
        let usable = async {
            if let Some(fault) = &request.fault {
                bail!("{fault}");
            }
            let tool = self.unless_cancelled(self.agent.tools.find(&request.name)).await??;
            let arguments = arguments::parse(&request.arguments, tool.full_schema())?;
            if request.arguments.len() > MAX_PATH_PARTS {
                check_paths(&tool.effects(&arguments).unwrap_or_default())?;
            }
            Ok((arguments, tool))
        };
        let (arguments, tool) = match usable.await {
            Ok((arguments, tool)) => (arguments, Ok(tool)),
            Err(fault) => {
                let arguments = serde_json::from_str(&request.arguments).unwrap_or_default();
                (arguments, Err(format!("{fault:#}")))
            }
        };
        let name = tool.as_ref().map_or(&request.name, |tool| &tool.spec().name).clone();
        Call { turn: self, id: request.id.clone(), name, arguments, grant: Grant::default(), tool }
    }

    /// Fails only with a `Stop`.
    async fn dispatch(&self, mut call: Call<'_>) -> Result<Output> {
        if self.cancel.is_cancelled() {
            bail!(Stop::interrupted());
        }
        match catching_panics(NextTool(&self.agent.rails).run(&mut call)).await {
            Err(error) if !error.is::<Stop>() => Ok(Output::from_error(&error)),
            other => other,
        }
    }
}

/// The end of the chain.
pub(super) async fn run_tool(call: &Call<'_>) -> Result<Output> {
    let (tool, turn) = (call.tool()?, call.turn);
    if turn.cancel.is_cancelled() {
        bail!(Stop::interrupted());
    }
    if turn.take_refusal(&call.name) {
        bail!("the user refused this call.");
    }
    let given_up = async {
        turn.cancel.cancelled().await;
        let only_reads = |effects: Vec<Effect>| effects.iter().all(Effect::is_read_only);
        if !call.effects().is_ok_and(only_reads) {
            tokio::time::sleep(CANCEL_GRACE).await;
        }
    };
    let result = tokio::select! {
        biased;
        result = catching_panics(tool.run(call)) => result,
        () = given_up => Err(Stop::interrupted().into()),
    };
    match result {
        // The call had begun, so "not run" would be untrue.
        Err(error) if error.downcast_ref().is_some_and(is_interruption) => {
            bail!("Interrupted before it finished.")
        }
        other => other,
    }
}

/// Rails resolve each folder above a path, which takes time by the cube of its depth.
fn check_paths(effects: &[Effect]) -> Result<()> {
    for effect in effects {
        if let Effect::Read(path) | Effect::Write(path) | Effect::Run { cwd: path, .. } = effect {
            ensure!(
                path.as_os_str().len() <= MAX_PATH_BYTES && path.iter().count() <= MAX_PATH_PARTS,
                "the path is over {MAX_PATH_BYTES} bytes or {MAX_PATH_PARTS} parts."
            );
        }
    }
    Ok(())
}

fn is_interruption(stop: &Stop) -> bool {
    stop.reason == StopReason::Interrupted
}

async fn catching_panics(work: impl Future<Output = Result<Output>>) -> Result<Output> {
    let crashed =
        |_| Err(anyhow!("The tool crashed. This is a bug in the agent; try another way."));
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(crashed)
}

//! Starts slow reads while the model is still writing the rest of its reply.
//!
//! Only the tool itself runs early, unseen. Once the reply is whole, the call passes through every
//! rail as usual and finds its result here, at the end of the chain. So a reply that breaks off
//! leaves no trace, and a call that would be refused or asked about never starts.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::agent::{Call, Effect, NextTool, Output, Rail, Turn};
use crate::protocol::{Mode, Outcome, ToolCall};
use crate::text::is_among;

/// They can be slow, and change nothing. `read_file` is quick, and notes what the model has seen.
const WORTH_IT: &str = "grep glob fetch_webpage";
/// A call may pass these, but none that could change what it reads.
const PASSABLE: &str = "read_file list_files";
const MAX_AHEAD: usize = 8;
/// In place of the id of a call that runs early.
const EARLY: &str = "early";

/// The innermost rail.
#[derive(Default)]
pub struct HeadStart(Mutex<HashMap<String, Started>>);

struct Started {
    arguments: String,
    mode: Mode,
    /// None if it could not run to its end without leave.
    result: JoinHandle<Option<Result<Output>>>,
    _stop: DropGuard,
}

/// Stands before the permissions, so that an early call asks nobody about a redirect.
pub struct NoLeaveEarly;

async fn run_early(turn: Turn, request: ToolCall) -> Option<Result<Output>> {
    let mut call = turn.prepare(&ToolCall { id: EARLY.into(), ..request }).await;
    turn.agent.rails.iter().all(|rail| rail.clears_early(&mut call)).then_some(())?;
    let result = turn.cancel.run_until_cancelled(call.tool().ok()?.run(&call)).await;
    result.filter(|_| !turn.cancel.is_cancelled())
}

#[async_trait]
impl Rail for HeadStart {
    fn foresee(&self, turn: &Turn, calls: &[ToolCall]) {
        let Some((call, earlier)) = calls.split_last() else { return };
        let is_passable =
            |call: &ToolCall| is_among(&call.name, WORTH_IT) || is_among(&call.name, PASSABLE);
        let mut started = self.0.lock();
        if !is_among(&call.name, WORTH_IT)
            || !earlier.iter().all(is_passable)
            || started.len() >= MAX_AHEAD
        {
            return;
        }
        let stop: CancellationToken = turn.cancel.child_token();
        let result =
            tokio::spawn(run_early(Turn::new(turn.agent.clone(), stop.clone()), call.clone()));
        let (arguments, mode) = (call.arguments.clone(), turn.agent.link.mode());
        started
            .insert(call.id.clone(), Started { arguments, mode, result, _stop: stop.drop_guard() });
    }

    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        let still_holds = |started: &Started| {
            started.mode == call.turn.agent.link.mode()
                && serde_json::from_str::<Value>(&started.arguments)
                    .is_ok_and(|a| a == call.arguments)
        };
        let started = self.0.lock().remove(&call.id).filter(still_holds);
        if let Some(mut started) = started
            && let Ok(Some(result)) = (&mut started.result).await
        {
            return result;
        }
        next.run(call).await
    }

    async fn after_turn(&self, _: &Turn, _: &mut Outcome) {
        self.0.lock().clear();
    }
}

#[async_trait]
impl Rail for NoLeaveEarly {
    async fn permit(&self, call: &Call<'_>, _: &Effect) -> Result<()> {
        if call.id == EARLY {
            call.turn.cancel.cancel();
        }
        ensure!(call.id != EARLY, "the call has to wait for its turn");
        Ok(())
    }
}

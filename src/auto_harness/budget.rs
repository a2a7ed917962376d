//! The money that a run's stages share.

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::state::Spent;
use crate::config::Prices;
use crate::llm::{Completion, Request};
use crate::protocol::{Stop, StopReason, Usage};
use crate::text::estimate_tokens;

pub const ASSUMED_PRICES: Prices =
    Prices { input: 3.0, output: 15.0, cached_input: None, cache_write: None };

pub struct Purse {
    limit: f64,
    spent: Mutex<Spent>,
}

impl Purse {
    pub fn new(limit: f64, spent: Spent) -> Self {
        Self { limit, spent: Mutex::new(spent) }
    }

    pub fn spent(&self) -> Spent {
        *self.spent.lock()
    }

    /// A request's cost is known only afterwards, so the last one may pass the limit.
    pub fn check(&self) -> Result<()> {
        let message = format!("the cost limit of ${} is used up", self.limit);
        ensure!(self.spent().dollars < self.limit, Stop::new(StopReason::MaxCost, message));
        Ok(())
    }

    pub fn charge(&self, request: &Request, completion: &Completion, prices: Option<Prices>) {
        let usage = completion.usage;
        let guess = || {
            let counted =
                if usage.total_tokens() > 0 { usage } else { estimate(request, completion) };
            prices.unwrap_or(ASSUMED_PRICES).cost(&counted, 0)
        };
        let mut spent = self.spent.lock();
        spent.usage += usage;
        spent.dollars += usage.cost_usd.unwrap_or_else(guess);
    }
}

/// For an endpoint that counts no tokens.
fn estimate(request: &Request, completion: &Completion) -> Usage {
    let tokens = |json: serde_json::Result<String>| estimate_tokens(&json.unwrap_or_default());
    let tools = request.tools.iter().map(|tool| tokens(serde_json::to_string(tool)));
    let messages = request.messages.iter().map(|message| tokens(serde_json::to_string(message)));
    Usage {
        input_tokens: estimate_tokens(&request.system) + tools.chain(messages).sum::<u64>(),
        output_tokens: tokens(serde_json::to_string(&completion.reply)),
        ..Usage::default()
    }
}

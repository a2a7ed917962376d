//! The choices behind one try at a request.

use std::collections::BTreeSet;

use crate::config::{Endpoint, Quirk, Thinking};

#[derive(Clone)]
pub struct Plan<'a> {
    pub endpoint: &'a Endpoint,
    /// Marks the replies whose reasoning and call ids this endpoint and model understand.
    pub origin: &'a str,
    pub quirks: BTreeSet<Quirk>,
    pub max_tokens: u64,
    pub wanted_thinking: Option<Thinking>,
}

impl Plan<'_> {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.endpoint.quirks.get(&quirk).copied().unwrap_or_else(|| self.quirks.contains(&quirk))
    }

    /// None when the switch is to be left out.
    pub fn thinking(&self) -> Option<Thinking> {
        let is_refused = |thinking: &Thinking| {
            self.has(Quirk::NoThinkingSwitch)
                || (*thinking == Thinking::Off && self.has(Quirk::NoThinkingOff))
        };
        self.wanted_thinking.filter(|thinking| !is_refused(thinking))
    }

    pub fn temperature(&self) -> Option<f64> {
        self.endpoint.temperature.filter(|_| !self.has(Quirk::NoTemperature))
    }

    pub fn output_limit(&self) -> Option<u64> {
        Some(self.max_tokens).filter(|_| !self.has(Quirk::NoMaxTokens))
    }
}

/// The level under the name that OpenAI gave it and others took over.
pub fn effort(thinking: Thinking) -> &'static str {
    match thinking {
        Thinking::Off => "none",
        Thinking::On => "medium",
        level => level.name(),
    }
}

/// The level as a number of tokens.
pub fn budget(thinking: Thinking) -> u64 {
    match thinking {
        Thinking::Off => 0,
        Thinking::Low => 1024,
        Thinking::On | Thinking::Medium => 4096,
        Thinking::High => 16_384,
    }
}

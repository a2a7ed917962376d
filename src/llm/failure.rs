use std::fmt;

use crate::protocol::ProviderFault;

/// A model call that failed for good.
#[derive(Debug, Clone)]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause and the fix, with the provider's own words and never the key.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// The request does not fit the model's window.
    Overflow,
    Key,
    Credit,
    RateLimit,
    /// A content filter stopped the request or the reply.
    Blocked,
    /// No connection could be made.
    Unreachable,
    /// The server failed, or its stream broke off.
    Unavailable,
    Silence,
    /// A reply came with neither text nor calls.
    Empty,
    /// The endpoint has no such model.
    UnknownModel,
    Other,
}

impl FailureKind {
    pub fn is_cause_of(self, error: &anyhow::Error) -> bool {
        error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == self)
    }
}

impl Failure {
    pub fn fault(&self) -> ProviderFault {
        use FailureKind::*;
        match self.kind {
            Key => ProviderFault::Key,
            RateLimit => ProviderFault::RateLimit,
            Unreachable | Silence => ProviderFault::Unreachable,
            UnknownModel => ProviderFault::UnknownModel,
            Unavailable | Empty => ProviderFault::Passing,
            Overflow | Credit | Blocked | Other => ProviderFault::Refusal,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

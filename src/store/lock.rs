//! One writer for each conversation. The system frees a lock however its process ends.

use std::fmt;
use std::fs::{File, TryLockError};

use anyhow::{Context, Error, Result};

pub fn take(file: &File, id: &str) -> Result<()> {
    match crate::os::lock::try_take(file) {
        Err(TryLockError::WouldBlock) => Err(held_elsewhere(id)),
        other => other.with_context(|| format!("cannot lock conversation {id}")),
    }
}

pub fn held_elsewhere(id: &str) -> Error {
    InUse(id.into()).into()
}

/// Another writer has the conversation with this id.
#[derive(Debug)]
pub struct InUse(String);

impl fmt::Display for InUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.0;
        write!(f, "conversation {id} is open in another process; close it there, or use --fork")
    }
}

impl std::error::Error for InUse {}

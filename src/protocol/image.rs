use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Image {
    /// 5 MiB once encoded, the most that every provider takes. A larger image in the history would
    /// fail each later request.
    pub const MAX_BYTES: usize = (5 << 20) / 4 * 3;

    /// If it is one of the four formats that models take. The first few bytes are enough.
    pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
        let found = infer::get(bytes)?.mime_type();
        ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&found).then_some(found)
    }

    /// For one that is to enter a conversation.
    pub fn checked(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() <= Self::MAX_BYTES, "an image may have 3.75 MiB; make it smaller");
        Self::of(bytes).context("an image must be a PNG, JPEG, GIF or WebP")
    }

    pub fn of(bytes: &[u8]) -> Option<Self> {
        let media_type = Self::media_type(bytes)?.into();
        Some(Self { media_type, base64: BASE64_STANDARD.encode(bytes) })
    }
}

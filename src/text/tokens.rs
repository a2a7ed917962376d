/// A guess at how many tokens `text` takes, for when the endpoint has not said: about three and a
/// half ASCII bytes, or one CJK character, to a token.
pub fn estimate_tokens(text: &str) -> u64 {
    let ascii =
        if text.is_ascii() { text.len() } else { text.bytes().filter(u8::is_ascii).count() };
    ((ascii * 2).div_ceil(7) + (text.len() - ascii).div_ceil(3)) as u64
}

/// The start and the end of `text` within about `tokens`, with `gap` in between.
pub fn within_tokens(text: &str, tokens: u64, gap: &str) -> String {
    if estimate_tokens(text) <= tokens {
        return text.into();
    }
    // No estimate comes to more than a token for three bytes.
    let bytes = tokens.saturating_sub(estimate_tokens(gap) + 2) as usize * 3;
    format!("{}\n{gap}\n{}", super::head(text, bytes * 2 / 3), super::tail(text, bytes / 3))
}

use serde::de::Error;

pub const MAX_JSON_VALUES: usize = 1_000_000;

/// To be called before a large message is parsed: two bytes of `[0,0,…]` take over seventy as a
/// `Value`, so a limit on bytes alone does not bound the memory.
pub fn check_json_size(json: &[u8]) -> serde_json::Result<()> {
    if json.len() > MAX_JSON_VALUES && count_json_values(json) > MAX_JSON_VALUES {
        return Err(Error::custom(format!("it has more than {MAX_JSON_VALUES} values")));
    }
    Ok(())
}

pub fn count_json_values(json: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut count) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

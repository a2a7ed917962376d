//! Where a programmer's `*`, `_`, `[`, `\` and `|` are no Markdown, and must not vanish.

/// As in `COUNT(*)`.
const ENCLOSURES: [(char, char); 4] = [('(', ')'), ('[', ']'), ('"', '"'), ('\'', '\'')];

/// `text` in parts, each with whether it is a code span.
pub fn around_code(text: &str) -> Vec<(&str, bool)> {
    let run_at = |at: usize| &text[at..text.len() - text[at..].trim_start_matches('`').len()];
    let (mut parts, mut unclosed, mut done, mut from) = (Vec::new(), Vec::new(), 0, 0);
    while let Some(start) = text[from..].find('`').map(|distance| from + distance) {
        let ticks = run_at(start);
        from = start + ticks.len();
        if unclosed.contains(&ticks) {
            continue;
        }
        let closes = |at: &usize| !text[..*at].ends_with('`') && run_at(*at) == ticks;
        match text[from..].match_indices(ticks).map(|(distance, _)| from + distance).find(closes) {
            Some(last) => {
                from = last + ticks.len();
                parts.extend([(&text[done..start], false), (&text[start..from], true)]);
                done = from;
            }
            None => unclosed.push(ticks),
        }
    }
    parts.push((&text[done..], false));
    parts
}

/// With a backslash before the marks in the likes of `2**10`, `src/*.rs`, `__init__` and `f[i](x)`.
pub fn escaped(text: &str) -> String {
    let (mut escaped, mut open_stars, mut opened_at) = (String::new(), 0, 0);
    for (mut rest, is_code) in around_code(text) {
        while let Some(at) = rest.find(['*', '_', '[', '\\', '<']).filter(|_| !is_code) {
            escaped.push_str(&rest[..at]);
            let before = escaped.chars().next_back().unwrap_or(' ');
            let (length, mut is_literal) = mark(before, &rest[at..]);
            if rest[at..].starts_with('*') {
                // As in `the **API**s`, but not `**kwargs, 2**10`.
                let is_one_word = || !escaped[opened_at..].contains(char::is_whitespace);
                let is_plural =
                    rest[at + length..].split(|c: char| !c.is_alphanumeric()).next() == Some("s");
                let closes = length == open_stars
                    && before.is_alphanumeric()
                    && (is_plural || is_one_word());
                is_literal &= !closes;
                if !is_literal {
                    let may_open = rest[at + length..].starts_with(|c: char| !c.is_whitespace());
                    open_stars = if may_open && length != open_stars { length } else { 0 };
                    opened_at = escaped.len();
                }
            }
            for c in rest[at..at + length].chars() {
                escaped.extend((is_literal && c.is_ascii_punctuation()).then_some('\\'));
                escaped.push(c);
            }
            rest = &rest[at + length..];
        }
        escaped.push_str(rest);
    }
    escaped
}

/// The length of the mark that `text` starts with, and whether it stands for itself.
fn mark(before: char, text: &str) -> (usize, bool) {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let (first, rest) = text.split_at(1);
    let after = if matches!(first, "*" | "_") { text.trim_start_matches(first) } else { rest };
    let run = text.len() - after.len();
    match first {
        "\\" if rest.starts_with(['.', '\\']) => (2, true),
        "\\" => (1 + usize::from(rest.starts_with(|c: char| c.is_ascii_punctuation())), false),
        "[" => (1, is_word(before)),
        // A backslash is no escape in `<https://…>`.
        "<" if rest.starts_with("http") => {
            (1 + rest.find([' ', '<', '>']).unwrap_or(rest.len()), false)
        }
        "<" => (1, false),
        "_" => {
            let end = crate::text::head(after, 60).find("__").map_or(after, |at| &after[at..]);
            let name = &after[..after.len() - end.len()];
            let is_name = name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
            let is_dunder =
                run == 2 && is_name && end.starts_with("__") && !end[2..].starts_with(is_word);
            if is_dunder { (text.len() - end.len() + 2, true) } else { (run, false) }
        }
        // Globs: `*_test.go`, `**/build/**`.
        _ if run == 1 && after.starts_with('_') && after[1..].starts_with(is_word) => (2, true),
        _ if run == 2 && after.starts_with('/') && goes_on_as_glob(after) => (run, true),
        _ => {
            let is_extension = after.strip_prefix('.').is_some_and(|end| end.starts_with(is_word));
            let is_in_path = after.starts_with('/') && (before == '/' || run == 1 && before == ' ')
                || run == 1 && matches!(before, '/' | '_') && !after.starts_with(is_word);
            let is_in_word = is_word(before) && after.starts_with(is_word);
            let is_enclosed = ENCLOSURES.iter().any(|(a, b)| before == *a && after.starts_with(*b));
            (run, is_in_word || is_in_path || is_enclosed || run == 1 && is_extension)
        }
    }
}

/// Unlike a bold path, such as `**/usr/bin**`.
fn goes_on_as_glob(path: &str) -> bool {
    let start = crate::text::head(path, 200).split(' ').next().unwrap_or_default();
    start.contains("/*")
}

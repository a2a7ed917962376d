//! Splitting text into the terms that a search matches. Chinese has no spaces between words, so
//! each pair of neighbouring characters is a term.

/// Also each CJK character alone, for a query of one character to find.
pub fn document_terms(text: &str) -> Vec<String> {
    let singles = text.chars().filter(|c| is_unspaced(*c)).map(String::from);
    query_terms(text).into_iter().chain(singles).collect()
}

pub fn query_terms(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().flat_map(char::to_lowercase).collect();
    let words = characters.split(|c| !c.is_alphanumeric());
    let runs = words.flat_map(|word| word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)));
    let terms = runs.flat_map(|run| {
        run.windows(if is_unspaced(run[0]) { run.len().min(2) } else { run.len() })
    });
    terms.map(String::from_iter).collect()
}

pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

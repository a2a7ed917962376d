//! Text as terms to match: stems of words and of the parts of names, and for scripts written
//! without spaces, the glossary's words and each pair of characters.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Each line holds words that a search takes for one another.
const GLOSSARY: &str = include_str!("glossary.txt");
const LONGEST_WORD: usize = 6;
const FILLERS: [&str; 34] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "do", "for", "from", "how", "i", "in",
    "into", "is", "it", "its", "mcp", "me", "my", "of", "on", "or", "please", "that", "the",
    "this", "to", "tool", "want", "what", "with",
];

static SYNONYMS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let mut synonyms = HashMap::<_, Vec<_>>::new();
    for line in GLOSSARY.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().map(stem).collect();
        for word in &words {
            let others = words.iter().filter(|other| *other != word);
            synonyms.entry(word.clone()).or_default().extend(others.cloned());
        }
    }
    synonyms
});

pub fn synonyms(term: &str) -> &'static [String] {
    SYNONYMS.get(term).map_or(&[], Vec::as_slice)
}

pub fn terms(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().collect();
    let mut terms = Vec::new();
    for run in characters.chunk_by(|a, b| script(*a) == script(*b)) {
        match script(run[0]) {
            Script::Spaced => add_words(run, &mut terms),
            Script::Unspaced => add_unspaced(run, &mut terms),
            Script::None => {}
        }
    }
    terms
}

#[derive(PartialEq)]
enum Script {
    Spaced,
    Unspaced,
    None,
}

fn script(c: char) -> Script {
    match c {
        _ if !c.is_alphanumeric() => Script::None,
        _ if crate::text::is_unspaced(c) => Script::Unspaced,
        _ => Script::Spaced,
    }
}

/// `getFileInfo` gives its parts, and `GitHub` must match `github`, so the whole counts too.
fn add_words(run: &[char], terms: &mut Vec<String>) {
    let parts: Vec<_> = run.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase())).collect();
    let whole = (parts.len() > 1).then_some(run);
    let words = parts.into_iter().chain(whole).map(|word| String::from_iter(word).to_lowercase());
    terms.extend(words.filter(|word| !FILLERS.contains(&word.as_str())).map(|word| stem(&word)));
}

fn add_unspaced(run: &[char], terms: &mut Vec<String>) {
    // Pairs stand in for the words that the glossary lacks, so none is taken from inside a known one.
    let (mut at, mut pairs) = (0, Vec::new());
    while at < run.len() {
        let lengths = (1..=LONGEST_WORD.min(run.len() - at)).rev();
        let mut words = lengths.map(|length| (length, String::from_iter(&run[at..at + length])));
        match words.find(|(_, word)| SYNONYMS.contains_key(word)) {
            Some((length, word)) => {
                at += length;
                terms.push(word);
            }
            None => at += 1,
        }
        pairs.extend(run.get(at - 1..=at).map(String::from_iter));
    }
    terms.append(&mut pairs);
    if let [alone] = run {
        terms.push(alone.to_string());
    }
}

/// Crude, but the same for `creates`, `created`, `creating` and `create`.
fn stem(word: &str) -> String {
    fn without<'a>(word: &'a str, ending: &str) -> Option<&'a str> {
        word.strip_suffix(ending).filter(|rest| rest.len() >= 3)
    }
    let keeps_s = ["ss", "us", "is"].iter().any(|ending| word.ends_with(ending));
    let word = word.strip_suffix('s').filter(|rest| !keeps_s && rest.len() > 1).unwrap_or(word);
    let mut word = ["ing", "ed", "e"].iter().find_map(|end| without(word, end)).unwrap_or(word);
    if let [.., before, last] = word.as_bytes()
        && before == last
        && last.is_ascii_alphabetic()
        && word.len() > 3
    {
        word = &word[..word.len() - 1];
    }
    without(word, "y").map_or_else(|| word.into(), |rest| format!("{rest}i"))
}

//! `@path`, `@path:10-20` and `@"a path"` put a file into the message.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::config::Places;
use crate::protocol::{FILE_OPENING, Image, UserMessage};
use crate::text::{self, Secrets, counted};

const MAX_FILE_BYTES: u64 = 20 << 20;
const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_PATH_BYTES: usize = 1024;

#[derive(PartialEq)]
struct Mention<'a> {
    path: &'a str,
    lines: Option<(usize, usize)>,
}

/// Whether an `@` after `before` begins a mention. One inside a word is a mail address.
pub fn may_follow(before: &str) -> bool {
    !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
}

/// A terminal pastes the path of a file that is dropped on it, quoted as for a shell.
pub fn of_dropped_image(pasted: &str) -> Option<String> {
    let path = pasted.trim().trim_matches(['\'', '"']).replace("\\ ", " ");
    let (file, kinds) = (Path::new(&path), ["png", "jpg", "jpeg", "gif", "webp"]);
    let is_image =
        kinds.iter().any(|kind| file.extension().is_some_and(|e| e.eq_ignore_ascii_case(kind)));
    (is_image && file.is_absolute() && file.is_file()).then(|| format!(" @\"{path}\" "))
}

/// Adds to `message` what `typed` mentions, and returns a line about each. What names no file, like
/// `@Override`, is only text.
pub fn attach(
    typed: &str,
    message: &mut UserMessage,
    places: &Places,
    secrets: &Secrets,
) -> Result<Vec<String>> {
    let (mut seen, mut notes) = (Vec::new(), Vec::new());
    for (at, _) in typed.match_indices('@').filter(|(at, _)| may_follow(&typed[..*at])) {
        if let Some(mention) = parse(&typed[at + 1..], places).filter(|new| !seen.contains(new)) {
            let added = add(&mention, message, places, secrets);
            let note = added.with_context(|| format!("cannot attach {}", mention.path))?;
            notes.push(format!("+ {} · {note}", mention.path));
            seen.push(mention);
        }
    }
    Ok(notes)
}

fn parse<'a>(text: &'a str, places: &Places) -> Option<Mention<'a>> {
    let text = text::head(text, MAX_PATH_BYTES);
    let exists = |path: &str| !path.is_empty() && places.resolve(path).exists();
    if let Some((path, rest)) = text.strip_prefix('"').and_then(|text| text.split_once('"')) {
        return exists(path).then(|| Mention { path, lines: range(rest) });
    }
    // Punctuation or Chinese may follow with no space, so the longest start that exists counts.
    let word = text.split(char::is_whitespace).next()?;
    let may_end = |(at, c): &(usize, char)| match c {
        '.' => !word[at + 1..].starts_with(|c: char| c.is_ascii_alphanumeric()),
        _ => !c.is_ascii() || ",;:!?#)]'\"`".contains(*c),
    };
    let ends = word.char_indices().rev().filter(may_end).map(|(at, _)| at);
    let is_whole = |end: &usize| *end == word.len() || !word[..*end].ends_with('/');
    let end =
        [word.len()].into_iter().chain(ends).filter(is_whole).find(|end| exists(&word[..*end]))?;
    Some(Mention { path: &word[..end], lines: range(&word[end..]) })
}

/// `:10`, `:10-20` or `#L10-L20`.
fn range(text: &str) -> Option<(usize, usize)> {
    let text = text.strip_prefix([':', '：', '#'])?;
    let mut numbers =
        text.split(|c: char| !c.is_ascii_digit() && !"L-".contains(c)).next()?.split('-');
    let mut number = || numbers.next()?.trim_start_matches('L').parse().ok();
    let first = number()?;
    Some((first, number().unwrap_or(first)))
}

fn add(
    mention: &Mention,
    message: &mut UserMessage,
    places: &Places,
    secrets: &Secrets,
) -> Result<String> {
    let path = places.resolve(mention.path);
    let bytes = if path.is_dir() { listing(&path)?.into_bytes() } else { read(&path)? };
    if Image::media_type(&bytes).is_some() {
        message.images.push(Image::checked(&bytes)?);
        return Ok("image".into());
    }
    ensure!(!text::is_binary(&bytes), "it is neither text nor an image; name it without the @");
    let content = text::decode_source(&bytes);
    let total = content.lines().count();
    let (first, last) = mention.lines.unwrap_or((1, total));
    if mention.lines.is_some() && (first == 0 || first > last || first > total) {
        bail!("it has {}, so there is no range {first}-{last}", counted(total, "line"));
    }
    let (mut body, mut end) = (String::new(), first - 1);
    for line in content.lines().take(last).skip(first - 1) {
        if body.len() + line.len() > MAX_TEXT_BYTES {
            break;
        }
        body.extend([line, "\n"]);
        end += 1;
    }
    ensure!(end >= first || total == 0, "line {first} alone is over 64 KiB; name it without the @");
    let is_whole = (first, end) == (1, total);
    let part =
        if is_whole { String::new() } else { format!(" lines=\"{first}-{end} of {total}\"") };
    message.text +=
        &format!("{FILE_OPENING}{:?}{part}>\n{}</file>", mention.path, secrets.mask(&body));
    Ok(if is_whole { counted(total, "line") } else { format!("lines {first}-{end} of {total}") })
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    let limit = MAX_FILE_BYTES >> 20;
    ensure!(metadata.len() <= MAX_FILE_BYTES, "it is over {limit} MiB; name it without the @");
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn listing(folder: &Path) -> Result<String> {
    let name = |entry: std::fs::DirEntry| {
        format!("{}{}\n", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" })
    };
    let mut names: Vec<_> = folder.read_dir()?.flatten().map(name).collect();
    names.sort();
    Ok(names.concat())
}

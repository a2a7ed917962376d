//! Emphasis, code and links within one line.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use super::literal::escaped;

/// Stands on both sides of the text, so that it is parsed as the middle of a paragraph.
const GUARD: (&str, &str) = ("x ", " x");
/// Invisible, and neither space nor punctuation.
const JOINER: char = '\u{2060}';

pub fn spans(text: &str, base: Style) -> Vec<Span<'static>> {
    if !text.contains(['*', '_', '`', '[', '~', '\\', '<', '&']) {
        return vec![Span::styled(text.to_owned(), base)];
    }
    // After a carriage return the parser would begin a block, such as one of HTML.
    let text = with_joiners(&escaped(&text.replace('\r', "")));
    let source = format!("{}{text}{}", GUARD.0, GUARD.1);
    let (mut spans, mut styles, mut links) = (Vec::<Span>::new(), vec![base], Vec::new());
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        let style = styles.last().copied().unwrap_or(base);
        let mut add = |text: &str, style| spans.push(Span::styled(text.replace(JOINER, ""), style));
        match event {
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => {
                add("\n", style);
            }
            // What looks like a tag is far more often a type, as in `Vec<String>`.
            Event::Text(text) | Event::InlineHtml(text) => add(&text, style),
            Event::Code(code) => add(&code, style.cyan()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                links.push((spans.len(), dest_url));
                styles.push(style.underlined());
            }
            Event::Start(Tag::Strong) => styles.push(style.bold()),
            Event::Start(Tag::Emphasis) => styles.push(style.italic()),
            Event::Start(Tag::Strikethrough) => styles.push(style.crossed_out()),
            Event::Start(_) => styles.push(style),
            Event::End(end) => {
                styles.pop();
                if let Some((start, url)) =
                    links.pop_if(|_| matches!(end, TagEnd::Link | TagEnd::Image))
                    && spans[start..].iter().map(|s| &*s.content).collect::<String>() != *url
                {
                    spans.push(format!(" ({url})").dim());
                }
            }
            _ => {}
        }
    }
    without_guards(spans)
}

/// CommonMark does not close `**注意：**请`, for want of a space that Chinese never has.
fn with_joiners(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    let binds = |c: char| c != '*' && !c.is_whitespace();
    let mut joined = String::new();
    for (index, part) in text.split("**").enumerate() {
        if index > 0 {
            joined.extend(joined.ends_with(binds).then_some(JOINER));
            joined.push_str("**");
            joined.extend(part.starts_with(binds).then_some(JOINER));
        }
        joined.push_str(part);
    }
    joined
}

fn without_guards(mut spans: Vec<Span<'static>>) -> Vec<Span<'static>> {
    if let Some(first) = spans.first_mut().filter(|span| span.content.starts_with(GUARD.0)) {
        first.content.to_mut().drain(..GUARD.0.len());
    }
    if let Some(last) = spans.last_mut().filter(|span| span.content.ends_with(GUARD.1)) {
        let length = last.content.len() - GUARD.1.len();
        last.content.to_mut().truncate(length);
    }
    spans
}

/// The last place where `text` can be cut with no code, link or emphasis left open.
pub fn last_safe_cut(text: &str) -> Option<usize> {
    let (mut in_code, mut is_stressed, mut brackets) = (false, false, 0_u32);
    let (mut cut, mut previous) = (None, ' ');
    for (at, c) in text.char_indices() {
        let is_gap = (c == ' ' && previous != ' ') || matches!(previous, '，' | '。' | '；');
        if is_gap && !in_code && !is_stressed && brackets == 0 {
            cut = Some(at);
        }
        match c {
            '`' if previous != c => in_code = !in_code,
            _ if in_code => {}
            '*' | '~' if previous != c => is_stressed = !is_stressed,
            '[' => brackets += 1,
            ']' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        previous = c;
    }
    cut
}

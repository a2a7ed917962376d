//! From a downloaded page to the Markdown that a reader would want of it.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use dom_query::{Document, NodeRef, Selection};
use dom_smoothie::{Config, Readability, TextMode};
use encoding_rs::{Encoding, UTF_8};
use url::Url;

use super::download::Download;
use super::html::parse_html;
use crate::text;

/// Picking out the article takes more than linear time, so larger pages are converted whole.
const MAX_ELEMENTS_TO_WEIGH: usize = 20_000;
/// What making a page's links absolute may add to it.
const MAX_LINK_BYTES: usize = 16 << 20;
/// In Markdown, each line repeats a mark for every list and quote around it.
const MAX_INDENTS: usize = 4_000_000;
/// Each column that a table's cell spans becomes an empty cell.
const MAX_SPAN: usize = 12;
const MAX_SPANNED_CELLS: usize = 100_000;

pub struct Page {
    pub title: String,
    pub text: String,
}

impl Download {
    /// In the charset that the header names, or else the page itself.
    pub fn text(&self) -> Cow<'_, str> {
        let start =
            String::from_utf8_lossy(&self.bytes[..self.bytes.len().min(2048)]).to_lowercase();
        let in_page =
            || start.split("<meta").skip(1).find_map(|tag| charset(tag.split('>').next()?));
        let named =
            charset(&self.content_type).or_else(|| in_page().map(Encoding::output_encoding));
        named.unwrap_or(UTF_8).decode(&self.bytes).0
    }

    pub fn page(&self) -> Result<Page> {
        let kind = self.content_type.split(';').next().unwrap_or_default();
        ensure!(
            !text::is_binary(&self.bytes) && kind != "application/pdf",
            "it is not text but {} bytes of {kind}. Download it with bash if you need it.",
            self.bytes.len()
        );
        let text = self.text();
        if !(kind.contains("html") || (kind.is_empty() && text.trim_start().starts_with('<'))) {
            return Ok(Page { title: String::new(), text: text.into() });
        }
        let document = parse_html(&text)?;
        let title = text::one_line(&document.select_single("title").text(), 300);
        document.select("script, style, noscript, template, svg, img[src^='data:']").remove();
        ensure!(
            indents(document.root()) <= MAX_INDENTS,
            "its lists and quotes would take more than {MAX_INDENTS} indents."
        );
        let address = self.address_for_links(&document);
        let base = address.and_then(|url| url.join(&document.base_uri().unwrap_or_default()).ok());
        for link in document.select("a[href]").iter() {
            if let Some(whole) = link.attr("href").and_then(|href| base.as_ref()?.join(&href).ok())
            {
                link.set_attr("href", whole.as_str());
            }
        }
        keep_apart(&document);
        let whole = markdown(&document.select_single("body"));
        // On an index or a reference page the "article" is a scrap, and the rest is the point.
        let is_enough = |part: &String| part.len() * 4 >= whole.len();
        // Guessing drops sections with names such as `pagination`, so the page's own word comes first.
        let main = markdown(&document.select("main:not([hidden]), [role=main]:not([hidden])"));
        let part = Some(main).filter(is_enough);
        let part = part.or_else(|| article(document, address.map(Url::as_str)).filter(is_enough));
        let text = part.unwrap_or(whole);
        Ok(Page { title, text: unescape_prose(&text) })
    }

    /// None if a copy for each link would be too much. The page's own `<base>` is then dropped too.
    fn address_for_links(&self, document: &Document) -> Option<&Url> {
        let length = self.url.as_str().len() + document.base_uri().map_or(0, |base| base.len());
        let sets = document.select("[srcset]");
        let in_sets = sets.iter().filter_map(|it| Some(it.attr("srcset")?.split(',').count()));
        let links = document.select("[href], [src], [poster]").length() + in_sets.sum::<usize>();
        if length.saturating_mul(links) <= MAX_LINK_BYTES {
            return Some(&self.url);
        }
        document.select("base").remove();
        None
    }
}

fn charset(declaration: &str) -> Option<&'static Encoding> {
    let value = declaration.split_once("charset")?.1.trim_start_matches(['=', ' ', '"', '\'']);
    Encoding::for_label(value.split([' ', '"', '\'', ';', '/']).next()?.as_bytes())
}

fn indents(root: NodeRef<'_>) -> usize {
    let (mut unseen, mut total) = (vec![(root, 0)], 0usize);
    while let Some((node, around)) = unseen.pop() {
        let lines = if node.is_text() { node.text().lines().count() } else { 1 };
        total = total.saturating_add(lines.saturating_mul(around));
        let within = around + usize::from(node.has_name("blockquote") || node.has_name("li"));
        unseen.extend(node.children_it(false).map(|child| (child, within)));
    }
    total
}

/// The converter joins these to their neighbours with nothing between, so that 2³¹ would be 231.
fn keep_apart(document: &Document) {
    let mark = |selector, add: fn(&NodeRef<'_>, &NodeRef<'_>), text| {
        for node in document.select(selector).nodes() {
            add(node, &document.tree.new_text(text));
        }
    };
    mark("pre br", |node, text| node.insert_after(text), "\n");
    mark("pre div:not(:has(br, div))", |node, text| node.append_child(text), "\n");
    mark("sup:not(:has(a))", |node, text| node.prepend_child(text), "^");
    mark("s, del, strike", |node, text| node.prepend_child(text), "~~");
    mark("s, del, strike", |node, text| node.append_child(text), "~~");
    document.select("dt, dd").rename("p");
    fill_spans(document);
    mark("td, th", |node, text| node.append_child(text), " ");
}

/// A table whose rows differ in length is written as running text.
fn fill_spans(document: &Document) {
    let span =
        |cell: &NodeRef<'_>, name| cell.attr(name).and_then(|it| it.parse().ok()).unwrap_or(1);
    let mut left = MAX_SPANNED_CELLS;
    for section in document.select("thead, tbody, tfoot").nodes() {
        // For each column, in how many more rows a cell from above stands in it.
        let mut above = Vec::<usize>::new();
        for row in section.element_children() {
            let (mut cells, mut column) = (row.element_children().into_iter().peekable(), 0);
            while left > 0 {
                if let Some(rows) = above.get_mut(column).filter(|rows| **rows > 0) {
                    let ditto = document.tree.new_element("td");
                    ditto.set_text("↑");
                    cells
                        .peek()
                        .map_or_else(|| row.append_child(&ditto), |it| it.insert_before(&ditto));
                    (*rows, column, left) = (*rows - 1, column + 1, left - 1);
                    continue;
                }
                let Some(cell) = cells.next() else { break };
                let width = span(&cell, "colspan").clamp(1, MAX_SPAN);
                (1..width).for_each(|_| cell.insert_after(&document.tree.new_element("td")));
                above.resize(above.len().max(column + width), 0);
                above[column..column + width].fill(span(&cell, "rowspan").saturating_sub(1));
                (column, left) = (column + width, left.saturating_sub(width - 1));
            }
        }
    }
}

fn markdown(selection: &Selection<'_>) -> String {
    selection.nodes().first().map(|node| node.md(None).to_string()).unwrap_or_default()
}

fn article(document: Document, url: Option<&str>) -> Option<String> {
    let config = Config {
        text_mode: TextMode::Markdown,
        max_elements_to_parse: MAX_ELEMENTS_TO_WEIGH,
        keep_classes: true,
        ..Config::default()
    };
    let article = Readability::with_document(document, url, Some(config)).ok()?.parse().ok()?;
    Some(article.text_content.into())
}

/// The converter guards punctuation with backslashes, which cost tokens and garble names.
fn unescape_prose(markdown: &str) -> String {
    let mut fence = None;
    let lines = markdown.lines().map(|line| {
        // Code that holds a fence is in a longer one.
        let ticks = line.trim_start().bytes().take_while(|byte| *byte == b'`').count();
        if ticks >= fence.unwrap_or(3) {
            fence = fence.xor(Some(ticks));
        }
        let in_fence = fence.is_some();
        let spans =
            line.split('`').enumerate().map(|(place, span)| match in_fence || place % 2 == 1 {
                true => span.into(),
                false => {
                    ["\\.", "\\!", "\\(", "\\)", "\\_", "\\-", "\\+", "\\{", "\\}", "\\~", "\\\""]
                        .iter()
                        .fold(span.to_owned(), |span, escaped| span.replace(escaped, &escaped[1..]))
                }
            });
        spans.collect::<Vec<_>>().join("`")
    });
    lines.collect::<Vec<_>>().join("\n")
}

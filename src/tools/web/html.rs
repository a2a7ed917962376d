//! Parsing a stranger's HTML in bounded time and memory. Its length bounds neither: the parser
//! copies each unclosed `<b>` or `<a>` into every paragraph after it.

use std::cell::Cell;
use std::iter::successors;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dom_query::{Document, NodeId, NodeRef};
use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};

use crate::text;

/// As in browsers. Parsing and converting both slow down with the square of the depth.
const MAX_DEPTH: usize = 512;
const MAX_TREE_BYTES: usize = 96 << 20;
const NODE_BYTES: usize = 160;
const ATTRIBUTE_BYTES: usize = 48;
/// Some flat input takes quadratic time too, such as one tag with a great many attributes.
const PATIENCE: Duration = Duration::from_secs(20);
const PIECE_BYTES: usize = 4 << 10;
/// The elements that the HTML standard has the parser open again.
const COPIED: &str = "a b big code em font i nobr s small strike strong tt u";

pub fn parse_html(mut html: &str) -> Result<Document> {
    let options = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let builder = TreeBuilder::new(Document::default(), options);
    let scales = Scales { builder, bytes: Cell::new(0), largest_copied: Cell::new(0) };
    let (tokenizer, input) = (Tokenizer::new(scales, Default::default()), BufferQueue::default());
    let (scales, started) = (&tokenizer.sink, Instant::now());
    let too_deep = format!("its elements are nested more than {MAX_DEPTH} deep.");
    while !html.is_empty() {
        let piece = text::head(html, PIECE_BYTES);
        html = &html[piece.len()..];
        input.push_back(piece.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        let open = successors(Some(scales.builder.sink.root()), NodeRef::last_child);
        ensure!(open.count() <= MAX_DEPTH, too_deep);
        ensure!(!scales.is_full(), "its elements would take over {} MiB.", MAX_TREE_BYTES >> 20);
        ensure!(started.elapsed() < PATIENCE, "parsing it took over {} s.", PATIENCE.as_secs());
    }
    tokenizer.end();
    let document = tokenizer.sink.builder.sink;
    ensure!(depth(document.root()) <= MAX_DEPTH, too_deep);
    Ok(document)
}

fn depth(root: NodeRef<'_>) -> usize {
    let (mut level, mut depth) = (vec![root], 0);
    while !level.is_empty() {
        level = level.iter().flat_map(|node| node.children_it(false)).collect();
        depth += 1;
    }
    depth
}

/// Weighs what each token adds to the tree, and adds nothing more once that is too much.
struct Scales {
    builder: TreeBuilder<NodeId, Document>,
    bytes: Cell<usize>,
    /// The attributes of the largest element that may be copied.
    largest_copied: Cell<usize>,
}

impl Scales {
    fn is_full(&self) -> bool {
        self.bytes.get() > MAX_TREE_BYTES
    }
}

impl TokenSink for Scales {
    type Handle = NodeId;

    fn process_token(&self, token: Token, line: u64) -> TokenSinkResult<NodeId> {
        if self.is_full() {
            return TokenSinkResult::Continue;
        }
        let (mut own_nodes, mut own_bytes) = (1, 0);
        if let Token::TagToken(tag) = &token {
            own_nodes = usize::from(tag.kind == TagKind::StartTag);
            own_bytes = tag.attrs.iter().map(|it| ATTRIBUTE_BYTES + it.value.len()).sum();
            if own_bytes > self.largest_copied.get() && text::is_among(&tag.name, COPIED) {
                self.largest_copied.set(own_bytes);
            }
        }
        let before = self.builder.sink.tree.len();
        let result = self.builder.process_token(token, line);
        let nodes = self.builder.sink.tree.len() - before;
        let copies = nodes.saturating_sub(own_nodes) * self.largest_copied.get();
        self.bytes.update(|bytes| bytes + own_bytes + nodes * NODE_BYTES + copies);
        result
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

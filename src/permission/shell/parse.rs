//! From text to a [`Script`]. Syntax that is not known to be harmless makes the script opaque, so
//! that a gap in the grammar can cost a question but never skip one.

use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use super::word::{Folders, Word};
use super::{Command, Script};
use crate::text::is_among;

/// Linux passes no longer argument to a shell.
pub const MAX_COMMAND_BYTES: usize = 128 << 10;
/// On a syntax error, the grammar takes memory by the square of a pipeline's length.
const MAX_BARS: usize = 2000;
const MAX_DEPTH: usize = 400;
/// How far `sh -c "sh -c ..."` is followed.
const MAX_CARRIERS: usize = 3;
/// Syntax that does nothing beyond what its parts do.
const TRANSPARENT: &str = "program list pipeline redirected_statement negated_command comment \
    if_statement elif_clause else_clause while_statement case_statement \
    case_item variable_assignments command_name concatenation string raw_string \
    ansi_c_string number simple_expansion variable_name special_variable_name brace_expression \
    herestring_redirect file_descriptor heredoc_start heredoc_end heredoc_content \
    unary_expression binary_expression test_operator";
const STANDARD_STREAMS: [&str; 4] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin"];

impl Script {
    pub fn parse(text: &str, cwd: &Path, home: &Path) -> Self {
        if text.len() >= MAX_COMMAND_BYTES {
            return Self { is_opaque: true, ..Self::default() };
        }
        let mut script = read(text, Some(cwd.into()), home);
        let mut layer = script.commands.clone();
        for _ in 0..MAX_CARRIERS {
            let carried: Vec<_> = layer.iter().flat_map(Command::carried).collect();
            let inline =
                |shell: &Command| Some(read(&shell.inline_script()?, shell.cwd.clone(), home));
            let scripts = layer.iter().chain(&carried).filter_map(inline);
            layer = scripts.flat_map(|script| script.commands).collect();
            script.carried.extend(carried.into_iter().chain(layer.iter().cloned()));
        }
        script
    }
}

fn read(source: &str, cwd: Option<PathBuf>, home: &Path) -> Script {
    let mut reader = Reader { source, home, cwd: cwd.clone(), script: Script::default() };
    let mut parser = Parser::new();
    let language = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
    let is_bearable = source.matches('|').count() <= MAX_BARS;
    let tree = language.ok().filter(|()| is_bearable).and_then(|()| parser.parse(source, None));
    let is_read = tree.is_some_and(|tree| {
        reader.visit(tree.root_node(), 0).is_some() && !tree.root_node().has_error()
    });
    let mut script = reader.script;
    // The grammar and the shell disagree on what these separate.
    let is_odd = |c: char| c.is_ascii_control() && !"\t\n".contains(c);
    script.is_opaque |= !is_read || source.contains(is_odd);
    if !is_read {
        // The shell runs the lines before a syntax error, so guess at them.
        let guess = |piece: &str| {
            let words =
                piece.split_whitespace().map(|word| Word::literal(word.trim_matches(['"', '\''])));
            Command::new(Vec::new(), words.collect(), cwd.clone())
        };
        script.commands.extend(source.split([';', '&', '|', '\n', '(', ')', '`']).map(guess));
    }
    script.commands.iter_mut().for_each(Command::drop_wrappers);
    script
}

struct Reader<'a> {
    source: &'a str,
    home: &'a Path,
    /// None after a `cd` to somewhere unknown.
    cwd: Option<PathBuf>,
    script: Script,
}

impl<'a> Reader<'a> {
    /// None if the text is nested too deeply.
    fn visit(&mut self, node: Node<'_>, depth: usize) -> Option<()> {
        let (outer_cwd, known) = (self.cwd.clone(), self.script.commands.len());
        let is_literal_heredoc = node.kind() == "heredoc_body" && self.is_quoted_heredoc(node);
        for child in node.named_children(&mut node.walk()).filter(|_| !is_literal_heredoc) {
            self.visit(child, Some(depth + 1).filter(|depth| *depth < MAX_DEPTH)?)?;
        }
        match node.kind() {
            "command" => self.command(node),
            "file_redirect" => self.redirection(node),
            "subshell" | "command_substitution" | "process_substitution" => {
                self.cwd = outer_cwd;
                // Inside backticks, a backslash can hide a further pair.
                let text = self.text(node);
                self.script.is_opaque |= text.trim_start().starts_with('`') && text.contains('\\');
            }
            // A loop's second round starts where its first one ended.
            "do_group" => self.script.is_opaque |= self.cwd != outer_cwd,
            _ => self.script.is_opaque |= !is_literal_heredoc && !self.is_transparent(node),
        }
        if node.kind() == "pipeline" {
            let later = self.script.commands.iter_mut().skip(known + 1);
            later.for_each(|command| command.is_piped = true);
        }
        Some(())
    }

    fn is_transparent(&self, node: Node<'_>) -> bool {
        let text = self.text(node);
        let field = |name| node.child_by_field_name(name).map(|child| self.text(child));
        match node.kind() {
            "word" | "extglob_pattern" | "regex" | "string_content" | "heredoc_body" => {
                !has_substitution(text)
            }
            "heredoc_redirect" => field("argument").is_none(),
            // The other forms evaluate what a variable holds.
            "expansion" => text
                .trim_start()
                .strip_prefix("${")
                .and_then(|t| t.strip_suffix('}'))
                .is_some_and(is_name),
            "compound_statement" => text.starts_with('{'),
            // `[[` and `-v` evaluate their operands, and an unquoted variable could hold `-v`.
            "test_command" => {
                let mut unquoted = text.split('"').step_by(2);
                !text.starts_with("[[")
                    && !text.contains("-v")
                    && !unquoted.any(|part| part.contains(['<', '>', '$', '`', '*', '\'', '\\']))
            }
            "variable_assignment" if node.parent().is_some_and(|p| p.kind() == "command") => {
                field("name").is_some_and(is_name)
            }
            "variable_assignment" => field("name").is_some_and(is_own_variable),
            "for_statement" => field("variable").is_some_and(is_own_variable),
            kind => is_among(kind, TRANSPARENT),
        }
    }

    fn is_quoted_heredoc(&self, body: Node<'_>) -> bool {
        let mut earlier = std::iter::successors(body.prev_sibling(), Node::prev_sibling);
        let start = earlier.find(|node| node.kind() == "heredoc_start");
        start.is_some_and(|start| self.text(start).starts_with(['\'', '"', '\\']))
    }

    fn command(&mut self, node: Node<'_>) {
        let (mut environment, mut words, mut end) = (Vec::new(), Vec::new(), None);
        for child in node.children(&mut node.walk()) {
            // The shell joins what only an escaped line end separates; the grammar does not.
            let gap = end
                .replace(child.end_byte())
                .and_then(|end| self.source.get(end..child.start_byte()));
            let gap = gap.map(|gap| gap.replace("\\\n", ""));
            let is_blank =
                |gap: &str| !gap.is_empty() && gap.chars().all(|c| c == ' ' || c == '\t');
            match child.kind() {
                "variable_assignment" => environment.push(self.text(child).to_owned()),
                "file_redirect" | "herestring_redirect" => continue,
                _ => words.push(self.word(child)),
            }
            self.script.is_opaque |= gap.is_some_and(|gap| !is_blank(&gap));
        }
        let command = Command::new(environment, words, self.cwd.clone());
        if command.program() == "cd" {
            self.change_folder(&command, node);
        }
        self.script.commands.push(command);
    }

    fn change_folder(&mut self, command: &Command, node: Node<'_>) {
        let target = match command.arguments() {
            [] => Some(self.home.to_owned()),
            [word] if word.is_literal() && !word.value.starts_with('-') => {
                word.path(self.cwd.as_deref())
            }
            _ => None,
        };
        // After a `cd` that fails, the rest runs where it was.
        let stops_on_failure = self.source[node.end_byte()..].trim_start().starts_with("&&");
        if stops_on_failure || target.as_ref().is_none_or(|folder| folder.is_dir()) {
            self.cwd = target;
        }
    }

    fn redirection(&mut self, node: Node<'_>) {
        let mut cursor = node.walk();
        let operator = node.children(&mut cursor).find(|child| !child.is_named());
        let operator = operator.map_or("", |operator| operator.kind());
        let words = node.children_by_field_name("destination", &mut cursor);
        let mut words: Vec<_> = words.map(|word| self.word(word)).collect();
        let closes = operator.ends_with('-');
        let target = (!closes && !words.is_empty()).then(|| words.remove(0));
        // The grammar takes the arguments after a redirection for further targets.
        if let Some(command) = self.script.commands.last_mut() {
            command.words.extend(words);
        }
        let Some(target) = target else { return };
        let is_descriptor = operator.ends_with('&') && target.value.parse::<u8>().is_ok();
        if target.is_literal() && (is_descriptor || STANDARD_STREAMS.contains(&&*target.value)) {
            return;
        }
        let path = target.path(self.cwd.as_deref()).filter(|_| target.is_literal());
        // Bash opens a connection for `/dev/tcp/host/port`.
        let is_file =
            |path: &PathBuf| !path.starts_with("/dev/tcp") && !path.starts_with("/dev/udp");
        match path.filter(is_file) {
            Some(path) if operator.contains('>') => self.script.writes.push(path),
            Some(path) => self.script.reads.push(path),
            None => self.script.is_opaque = true,
        }
    }

    fn word(&self, node: Node<'_>) -> Word {
        Word::read(node, self.source, &Folders { home: self.home, cwd: self.cwd.as_deref() })
    }

    fn text(&self, node: Node<'_>) -> &'a str {
        &self.source[node.byte_range()]
    }
}

fn is_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The variables that programs and the shell heed are in capitals, but for the likes of
/// `https_proxy` and `npm_config_registry`.
fn is_own_variable(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
}

fn has_substitution(text: &str) -> bool {
    let unescaped =
        text.replace("\\\\", "").replace("\\`", "").replace("\\$", "").replace("\\\n", "");
    ["`", "$(", "${", "$["].iter().any(|start| unescaped.contains(start))
}

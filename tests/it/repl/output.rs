use agent::text::width;
use serde_json::json;
use vt100::Color;

use super::screen::{Screen, paced};
use crate::support::{Provider, Reply, World, assert_has, assert_lacks, chunk};

fn rendered(markdown: &str, columns: u16) -> Screen {
    let (world, provider) =
        (World::new(), Provider::replying([Reply::text(&format!("{markdown}\n\nEND"))]));
    let mut screen = Screen::at_prompt(&world.agent(&provider), columns);
    screen.exchange("go", "END");
    screen
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number:03}")).collect()
}

fn words_like(prefix: &str, text: &str) -> Vec<String> {
    text.split_whitespace().filter(|word| word.starts_with(prefix)).map(String::from).collect()
}

#[test]
fn finished_lines_are_written_once_and_long_replies_stay_in_the_scrollback() {
    let ((first, reply), second) = (paced(), numbered("second-", 100));
    let (world, provider) =
        (World::new(), Provider::replying([reply, Reply::text(&second.join("\n"))]));
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    for lines in numbered("first-", 100).chunks(10) {
        first.send(lines.join("\n") + "\n").unwrap();
        screen.wait_for(&lines[9]);
    }
    drop(first);
    screen.wait_until_idle();
    screen.exchange("more", "second-099");
    assert_eq!(screen.raw().matches("first-").count(), 100);
    assert_eq!(words_like("first-", &screen.history()), numbered("first-", 100));
    assert_eq!(words_like("second-", &screen.history()), second);
    assert_eq!(screen.history().matches("OpenJiuWen agent").count(), 1);
    for wipe in ["\x1b[2J", "\x1b[3J", "\x1b[H", "\x1b[?1049h"] {
        assert_lacks(&screen.raw(), wipe);
    }
}

#[test]
fn a_long_paragraph_shows_as_it_comes_and_loses_no_word_to_a_resize() {
    let ((text, reply), words) = (paced(), numbered("word", 600));
    let (world, provider) = (World::new(), Provider::replying([reply]));
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    for (step, part) in words.chunks(50).enumerate() {
        part.iter().for_each(|word| text.send(format!("**{word}** ")).unwrap());
        screen.wait_for(&part[49]);
        assert_has(&screen.history(), "word000");
        if step == 5 {
            screen.resize(100);
        }
    }
    drop(text);
    screen.wait_until_idle();
    assert_eq!(words_like("word", &screen.history()), words);
    assert_lacks(&screen.history(), "*");
}

#[test]
fn markdown_is_rendered() {
    let screen = rendered(
        "## Title\n\n**注意：**请看 `Vec<T>` and Box<U> in [the docs](https://example.com)\n\n\
         1. one two three four five six seven eight nine ten\n   - inner\n> quoted",
        40,
    );
    assert_has(
        &screen.history(),
        "Title\n\n注意：请看 Vec<T> and Box<U> in the docs\n(https://example.com)\n\n\
         1. one two three four five six seven\n   eight nine ten\n   • inner\n▎ quoted\n",
    );
    assert!(screen.cell_at("Title").unwrap().bold() && screen.cell_at("注意").unwrap().bold());
    assert!(!screen.cell_at("请看").unwrap().bold());
}

#[test]
fn code_is_highlighted_and_copies_as_it_was_written() {
    let code = format!("fn main() {{\n    let text = \"{}\"; // **x**\n}}", "long ".repeat(20));
    let screen = rendered(&format!("```rust\n{code}\n```"), 40);
    assert_has(&screen.history(), &format!("\n{code}\n"));
    assert_eq!(screen.cell_at("let").unwrap().fgcolor(), Color::Idx(5));
}

#[test]
fn tables_line_up_with_wide_characters_and_become_records_when_too_narrow() {
    let table = "| 名称 | size | a long heading | more |\n|--|--:|--|--|\n\
                 | 天气🎉 | 1 | 今天天气很好，适合出门散步 | some more words here |\n| b | 22 | c | d |";
    let wide = rendered(table, 60).history();
    let rows =
        wide.lines().skip_while(|row| !row.starts_with("名称")).take_while(|r| !r.is_empty());
    let bars = |row: &str| row.match_indices(['│', '┼']).map(|(at, _)| width(&row[..at])).collect();
    let bars: Vec<Vec<_>> = rows.map(bars).collect();
    assert!(bars.len() > 4 && bars.iter().all(|row| *row == bars[0] && row.len() == 3), "{wide}");
    assert_has(&rendered(table, 30).history(), "• 名称: b\n  size: 22\n");
    let header = table.lines().take(2).collect::<Vec<_>>().join("\n");
    assert_has(&rendered(&header, 30).history(), "名称\nsize\na long heading\nmore\n");
}

#[test]
fn a_header_too_long_to_repeat_for_each_record_makes_no_table() {
    let table = format!("|{}|b|\n|-|-|\n{}", "heading ".repeat(600), "|1|2|\n".repeat(50));
    let rows = agent::repl::markdown::render(&table, 10);
    assert_eq!(rows.iter().filter(|row| row.to_string().contains("heading")).count(), 600);
}

#[test]
fn a_long_table_keeps_every_row() {
    let rows = numbered("row", 150);
    let screen = rendered(&format!("| a | b |\n|-|-|\n| {} | x |", rows.join(" | x |\n| ")), 80);
    assert_eq!(words_like("row", &screen.history()), rows);
}

#[test]
fn reasoning_is_grey_and_apart_from_the_answer() {
    let deltas = vec![json!({"reasoning_content": "pondering"}), json!({"content": "answered"})];
    let (world, provider) = (World::new(), Provider::replying([Reply::deltas(deltas, "stop")]));
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("go", "answered");
    assert_has(&screen.history(), "┊ pondering\n\nanswered");
    assert!(
        screen.cell_at("pondering").unwrap().dim() && !screen.cell_at("answered").unwrap().dim()
    );
}

#[test]
fn calls_show_their_outcome_their_latest_lines_and_their_diff() {
    let world = World::new();
    world.write("a.txt", "old\n");
    let provider = Provider::replying([
        Reply::call("read_file", json!({"file_path": "a.txt"})),
        Reply::call(
            "edit_file",
            json!({"file_path": "a.txt", "old_string": "old", "new_string": "fresh"}),
        ),
        Reply::bash("seq 9; until [ -e go ]; do sleep .05; done; exit 3"),
        Reply::text("finished"),
    ]);
    let mut screen = Screen::at_prompt(world.agent(&provider).args(["--mode", "full"]), 80);
    screen.send("go");
    screen.wait_for("  │ 8\n  │ 9\n");
    assert_has(
        &screen.history(),
        "✓ read_file a.txt · 1 line\n✓ edit_file a.txt +1 -1\n    1 - old\n",
    );
    assert_eq!(screen.cell_at("fresh").unwrap().fgcolor(), Color::Idx(2));
    assert_eq!(screen.cell_at("old").unwrap().fgcolor(), Color::Idx(1));
    world.write("go", "");
    screen.wait_for("finished");
    assert_has(&screen.history(), "exit 3 · exit 3");
}

#[test]
fn the_whole_output_of_a_call_opens_even_where_the_model_got_only_its_ends() {
    let provider = Provider::replying([Reply::bash("seq 20000"), Reply::text("finished")]);
    let world = World::new();
    let mut screen = Screen::at_prompt(world.agent(&provider).args(["--mode", "full"]), 80);
    screen.exchange("go", "finished");
    let before = screen.history();
    screen.press("\x0f");
    screen.wait_for("1-23 of 20002");
    screen.press("G");
    screen.wait_for_row("20000");
    screen.press("q");
    screen.wait("the conversation", |screen| screen.history() == before);
}

#[test]
fn text_from_a_model_a_file_or_a_command_sends_no_control_sequences() {
    let (world, evil) = (World::new(), "\x1b]0;owned\x07\x1b[2J\u{9b}3J");
    world.write("evil.txt", evil);
    let provider = Provider::replying([
        Reply::bash(&format!("cat evil.txt # {evil}")),
        Reply::call("read_file", json!({"file_path": evil})),
        Reply::text(&format!("{evil} &#27;[2J\n```{evil}\n{evil}\n```\n|{evil}|\n|-|\nfinished")),
    ]);
    let mut screen = Screen::at_prompt(world.agent(&provider).args(["--mode", "full"]), 80);
    screen.exchange("go", "finished");
    screen.send("/output 2");
    screen.wait_for("q closes");
    for sequence in ["\x1b]", "\x1b[2J", "\u{9b}"] {
        assert_lacks(&screen.raw(), sequence);
    }
}

#[test]
fn a_retry_shows_on_the_live_line_and_voids_the_unfinished_text() {
    let ((text, again), broken) =
        (paced(), Reply::stream([chunk(json!({"content": "void"}), None)]));
    let (world, provider) = (World::new(), Provider::replying([broken, again]));
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    screen.wait_for("Retry 1");
    text.send("whole".into()).unwrap();
    drop(text);
    screen.wait_for("whole");
    assert_lacks(&screen.history(), "void");
}

#[test]
fn the_welcome_panel_and_the_status_line_fit_any_width() {
    let (world, provider) = (World::new(), Provider::replying([]));
    world.write(".git/HEAD", "ref: refs/heads/主线\n");
    for columns in [12, 40, 80, 160] {
        let screen = Screen::at_prompt(&world.agent(&provider), columns);
        screen.wait_for("ask");
        let shown = screen.history();
        let panel = shown.lines().filter(|row| row.starts_with(['╭', '│', '╰']));
        let widths: Vec<_> = panel.map(width).collect();
        assert!(
            widths.len() > 5 && widths.iter().all(|w| *w == usize::from(columns).min(80)),
            "{shown}"
        );
        if columns >= 40 {
            assert_has(&shown, "project (主线) · test-model");
        }
    }
}

#[test]
fn no_color_means_no_colour_and_a_dumb_terminal_gets_no_escapes() {
    let world = World::new();
    let provider = Provider::answering(|_| Reply::text("# Hi\n```rust\nlet x = 1;\n```\nfinished"));
    let mut screen = Screen::at_prompt(world.agent(&provider).env("NO_COLOR", "1"), 80);
    screen.exchange("go", "finished");
    let raw = screen.raw();
    let styles = raw.split("\x1b[").filter_map(|rest| Some(rest.split_once('m')?.0));
    assert!(
        !styles.flat_map(|style| style.split(';')).any(|code| matches!(code.parse(), Ok(30..=107)))
    );

    let mut screen = Screen::at_prompt(world.agent(&provider).env("TERM", "dumb"), 80);
    screen.press("go\n");
    screen.wait_for("finished");
    screen.press("\x04");
    assert_eq!(screen.exit_code(), 0);
    assert_has(&screen.history(), "let x = 1;");
    assert_lacks(&screen.raw(), "\x1b");
}

#[test]
fn any_markdown_at_any_width_is_survived() {
    let bits = [
        "|",
        "|-|",
        ":",
        "```",
        "~~~",
        "**",
        "*",
        "`",
        "[",
        "](",
        ")",
        "> ",
        "- ",
        "1. ",
        "# ",
        "\n",
        "\n",
        " ",
        "\t",
        "天",
        "，",
        "👨‍👩‍👧",
        "e\u{301}",
        "\\",
        "<br>",
        "&#10;",
        "word",
        "\r",
        "@@ ",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for columns in [2, 5, 13, 40] {
        let mut text: String = (0..4000).map(|_| bits[random.usize(..bits.len())]).collect();
        text.insert_str(0, &text.replace(['\n', '`', '~'], ""));
        let (world, provider) =
            (World::new(), Provider::replying([Reply::text(&format!("{text}\n§"))]));
        let mut screen = Screen::of(&world.agent(&provider), columns);
        screen.wait("the panel", |screen| screen.raw().contains('╯'));
        screen.press("go\r");
        screen.wait("the end", |screen| screen.raw().contains('§'));
        screen.press("\x04");
        assert_eq!(screen.exit_code(), 0, "{}", screen.history());
    }
}

#[test]
fn a_programmers_marks_are_shown_as_written() {
    let lines = [
        "2**10 是 1024，2**20 更大",
        "w*h，体积是 w*h*d",
        "see __init__.py",
        "**/*.ts and **/*.js, not **/node_modules/**",
        "int *p, then rm -rf build/*",
        "*_test.go and test_*, __init_subclass__",
        "Pass **kwargs, at most 2**10 of them.",
        "Takes char *p and returns n*m bytes.",
        "Use COUNT(*) or SUM(*), and '*' or '*'.",
        "删除 *.pyc 和 src/**/*.log",
        r"C:\Users\张三\.ssh or \\server\share",
        "call handlers[name](req)",
    ];
    let marked = "**bold** *it*. **注意：**请 `a*b` \\*star\\* 见[文档](a.md) **API**s **Pull Request**s **/etc/hosts.** <https://x.test/__init__.py>";
    let table = "| type | use |\n|---|---|\n| `str | None` | maybe |\n| ` | like `x` |";
    let shown = rendered(&format!("{}\n\n{marked}\n\n{table}", lines.join("\n\n")), 120).history();
    lines.iter().for_each(|line| assert_has(&shown, line));
    assert_has(
        &shown,
        "bold it. 注意：请 a*b *star* 见文档 (a.md) APIs Pull Requests /etc/hosts. https://x.test/__init__.py",
    );
    assert!(
        shown.lines().any(|row| row.contains("str | None") && row.contains("maybe")),
        "{shown}"
    );
    assert_has(&shown, "like x");
}

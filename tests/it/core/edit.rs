//! `edit_file` and `write_file`: every byte outside a change stays as it was.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1252};
use serde_json::{Value, json};

use crate::support::*;

fn read(name: &str) -> (&'static str, Value) {
    ("read_file", json!({"file_path": name}))
}

fn edit(name: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit_file", json!({"file_path": name, "old_string": old, "new_string": new}))
}

fn write(name: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({"file_path": name, "content": content}))
}

/// Reads the file `f`, makes the call, and returns the file's bytes and the call's result.
fn after(before: &[u8], call: (&str, Value)) -> (Vec<u8>, String) {
    let world = World::new();
    let path = world.write("f", before);
    let result = world.results_of(&[read("f"), call]).remove(1);
    (fs::read(path).unwrap(), result)
}

#[track_caller]
fn assert_edit(before: impl AsRef<[u8]>, old: &str, new: &str, expected: impl AsRef<[u8]>) {
    let (bytes, result) = after(before.as_ref(), edit("f", old, new));
    assert_eq!(
        bytes.escape_ascii().to_string(),
        expected.as_ref().escape_ascii().to_string(),
        "{result}"
    );
    assert!(result.starts_with("Changed f"), "{result}");
}

#[track_caller]
fn assert_refused(before: impl AsRef<[u8]>, old: &str, new: &str, reason: &str) {
    let (bytes, result) = after(before.as_ref(), edit("f", old, new));
    assert_eq!(bytes, before.as_ref(), "{result}");
    assert_has(&result, reason);
}

fn encoded(encoding: &'static Encoding, text: &str) -> Vec<u8> {
    encoding.encode(text).0.into()
}

#[test]
fn line_ends_stay_as_they_were() {
    assert_edit("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n");
    assert_edit("a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n");
    assert_edit("a\r\nb\nc\r\nd", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\nd");
    assert_edit("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
    let all = json!({"file_path": "f", "old_string": "a\nb", "new_string": "c\n\nd", "replace_all": true});
    assert_eq!(
        after(b"a\r\nb\r\n-\r\na\r\nb\r\n", ("edit_file", all)).0,
        b"c\r\n\r\nd\r\n-\r\nc\r\n\r\nd\r\n"
    );
}

#[test]
fn new_text_takes_the_files_encoding() {
    let cases = [
        (GBK, "# 合计\nn=1\n", "# 求和函数"),
        (BIG5, "# 這個函數會計算所有訂單的總金額\nn=1\n", "# 總數"),
        (SHIFT_JIS, "# この関数は注文の合計金額を計算します\nn=1\n", "# 表示する"),
        (EUC_KR, "# 이 함수는 모든 주문의 합계를 계산합니다\nn=1\n", "# 합계"),
        (WINDOWS_1252, "# Müller's café\nn=1\n", "# naïve"),
    ];
    for (encoding, text, new) in cases {
        assert_edit(
            encoded(encoding, text),
            "n=1",
            new,
            encoded(encoding, &text.replace("n=1", new)),
        );
    }
    assert_edit(encoded(GBK, "# 合计\r\n"), "合计", "合并", encoded(GBK, "# 合并\r\n"));
    assert_edit("\u{feff}a\n", "a", "中", "\u{feff}中\n");
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16 = |text: &str| text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
        assert_edit(
            utf16("\u{feff}😀a\r\nb\r\n"),
            "a\nb",
            "中\n🎉\nb",
            utf16("\u{feff}😀中\r\n🎉\r\nb\r\n"),
        );
    }
}

#[test]
fn text_that_the_encoding_lacks_is_refused() {
    assert_refused(
        encoded(WINDOWS_1252, "café au lait\n"),
        "lait",
        "牛奶",
        "windows-1252, which has no \"牛\"",
    );
}

#[test]
fn a_stray_byte_survives() {
    assert_edit(b"# caf\xe9\nn=1\n", "n=1", "n=2", b"# caf\xe9\nn=2\n");
    let with_stray = |line: &str| ["# 中文 ".as_bytes(), b"\xe9 x\n", line.as_bytes()].concat();
    assert_edit(with_stray("n=1\n"), "n=1", "n='二'", with_stray("n='二'\n"));
    assert_edit(with_stray("n=1\n"), "\u{fffd} x\nn=1", "\u{fffd} x\nn=2", with_stray("n=2\n"));
    assert_refused(with_stray(""), "文 \u{fffd} x", "字 \u{fffd} y", "would destroy that byte");
}

#[test]
fn a_search_in_another_style_applies_in_the_files() {
    assert_edit(
        "func f() {\r\n\tif a {\r\n\t\tb()\r\n\t}\r\n}\r\n",
        "    if a {\n        b()\n    }",
        "    if a {\n        if c {\n            b()\n        }\n    }",
        "func f() {\r\n\tif a {\r\n\t\tif c {\r\n\t\t\tb()\r\n\t\t}\r\n\t}\r\n}\r\n",
    );
    assert_edit(
        "class A:\n    def f():\n        x()\n",
        "def f():\n  x()\n",
        "def f():\n  if y:\n    x()\ndef g():\n  pass\n",
        "class A:\n    def f():\n        if y:\n            x()\n    def g():\n        pass\n",
    );
    assert_edit(
        "{\n\tif a:\n\t\tb\n",
        "if a:\n        b",
        "if z:\n        b\n    c",
        "{\n\tif z:\n\t\tb\n\tc\n",
    );
    assert_edit("a = 1  \nb = 2\n", "a = 1\nb = 2", "a = 1\nb = 3", "a = 1  \nb = 3\n");
    assert_edit("\ta\n\tb\n\tc", "  b\n  c\n", "  b\n  d\n", "\ta\n\tb\n\td");
    assert_edit("\ta\n\tb\n\tc\n", "  b\n", "", "\ta\n\tc\n");
}

#[test]
fn different_nesting_is_different_code() {
    assert_refused(
        "if a:\n    b()\nc()\n",
        "if a:\n    b()\n    c()",
        "pass",
        "2\t    b()\n3\tc()",
    );
    assert_refused("if a:\n    b()\n", "if a:\nb()", "pass", "not in the file");
}

#[test]
fn the_replacement_is_written_exactly() {
    assert_edit("it's $1\n", "it's", "it’s $0 \\1", "it’s $0 \\1 $1\n");
}

#[test]
fn several_matches_no_match_and_no_change_are_errors() {
    assert_refused("x\ny\nx\n", "x", "z", "more than once, at lines 1, 3");
    assert_refused("aaa\n", "aa", "b", "more than once");
    assert_refused("\tx\n\t\tx\n", "  x", "  y", "more than once, at lines 1, 2");
    assert_refused(
        "one\nlet total = sum(items);\n",
        "let totl = sum(item);",
        "",
        "2\tlet total = sum(items);",
    );
    assert_refused("a\r\nb\r\n", "a\r\nb", "a\nb", "nothing would change");
    assert_refused("a\n", "", "b", "already exists");
    assert_has(&after(b"a\r\n", write("f", "a\n")).1, "nothing would change");
}

#[test]
fn a_rewrite_keeps_what_it_does_not_change() {
    let before = ["\u{feff}一二\r\n".as_bytes(), b"\xff\nb\r\n"].concat();
    let expected = ["\u{feff}一二\r\n".as_bytes(), b"\xff\nc\r\nd\r\n"].concat();
    assert_eq!(after(&before, write("f", "一二\n\u{fffd}\nc\nd\n")).0, expected);
}

#[test]
fn what_was_cut_has_not_been_read() {
    let long_line = format!("A=1\nKEY={}\n", "x".repeat(9000));
    let (bytes, result) = after(long_line.as_bytes(), write("f", "A=2\n"));
    assert_eq!(bytes, long_line.as_bytes());
    assert_has(&result, "or part was cut");

    let world = World::new();
    world.settings(json!({"contextWindow": 16_000}));
    world
        .write("f", String::from_iter((0..1500).map(|n| format!("line number {n} of the file\n"))));
    let calls = [read("f"), write("f", "lost"), edit("f", "number 0 ", "number zero ")];
    let replies = calls.map(|(tool, arguments)| Reply::call(tool, arguments));
    let provider = Provider::replying(replies.into_iter().chain([Reply::text("ok")]));
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert_has(&provider.requests()[2].contents("tool").pop().unwrap(), "or part was cut");
    assert!(world.read("f").starts_with("line number zero of the file\nline number 1 "));
}

#[test]
fn a_project_that_was_renamed_is_not_made_again() {
    let world = World::new();
    let project = world.project.clone();
    let provider =
        Provider::answering(move |_| match fs::rename(&project, project.with_extension("2")) {
            Ok(()) => Reply::call("write_file", json!({"file_path": "new", "content": "1"})),
            Err(_) => Reply::text("ok"),
        });
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert_has(&provider.tool_results()[0], "has been deleted");
    assert!(!world.project.exists());
}

#[test]
fn a_file_must_have_been_read_and_be_unchanged() {
    let world = World::new();
    world.write("f", "one\ntwo\n");
    let results = world.results_of(&[
        write("f", "lost"),
        write("missing/../f", "lost"),
        edit("f", "one", "lost"),
        ("read_file", json!({"file_path": "f", "limit": 1})),
        write("f", "lost"),
        (
            "bash",
            json!({"command": "touch -r f stamp; printf 'one\\nTWO\\n' > f; touch -r stamp f"}),
        ),
        edit("f", "one", "lost"),
        read("f"),
        edit("f", "one", "1"),
        edit("f", "TWO", "2"),
    ]);
    assert_has(&results[0], "have not read f");
    assert_has(&results[2], "have not read f");
    assert_has(&results[4], "only part of f");
    assert_has(&results[6], "has changed since");
    assert_eq!(world.read("f"), "1\n2\n");
}

#[test]
fn mode_and_symlinks_are_kept() {
    let world = World::new();
    let script = world.write("real/run.sh", "echo a\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o751)).unwrap();
    fs::set_permissions(world.write("locked", "a"), fs::Permissions::from_mode(0o444)).unwrap();
    symlink("real/run.sh", world.path("link")).unwrap();
    symlink("real/later", world.path("dangling")).unwrap();
    world.results_of(&[
        read("link"),
        edit("link", "echo a", "echo b"),
        write("dangling", "made"),
        read("locked"),
        write("locked", "b"),
    ]);
    assert!(world.path("link").is_symlink() && world.path("dangling").is_symlink());
    assert_eq!(
        [world.read("real/run.sh"), world.read("real/later"), world.read("locked")],
        ["echo b\n", "made", "a"]
    );
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(world.path("real").read_dir().unwrap().count(), 2);
}

#[test]
fn new_files_are_written_as_given() {
    let world = World::new();
    world.results_of(&[write("a/b/c.bat", "x\r\n"), edit("d", "", "new")]);
    assert_eq!([world.read("a/b/c.bat"), world.read("d")], ["x\r\n", "new"]);
}

#[test]
fn a_space_slipped_into_a_name_is_seen_through() {
    let world = World::new();
    world.write("第1章/报告7.md", "旧\n");
    let results =
        world.results_of(&[read("第 1 章/报告 7.md"), edit("第 1 章/报告 7.md", "旧", "新")]);
    results.iter().for_each(|result| assert_has(result, "used \"第1章/报告7.md\""));
    assert_eq!(world.read("第1章/报告7.md"), "新\n");
}

#[test]
fn a_nul_within_a_line_is_not_taken_for_its_start() {
    let file = format!("{}keep\0total\n", "padding\n".repeat(2000));
    assert_refused(file, "  total", "  sum", "old_string is not in the file");
}

//! Odd lines on their way to a terminal.

use agent::repl::markdown::{Markdown, render};

#[test]
fn no_kind_of_line_is_held_back_without_bound() {
    let table = "|a|b|\n|-|-|\n";
    for (start, unit) in
        [("", "|字"), ("`", "字"), ("a|b\n", "字"), (table, "|字"), ("", "\u{301}")]
    {
        let (mark, count) = (unit.chars().next_back().unwrap(), 40_000);
        for repeats in [500, count] {
            let mut markdown = Markdown::default();
            let mut rows = markdown.push(start, 80);
            for _ in 0..count / repeats {
                rows.extend(markdown.push(&unit.repeat(repeats), 80));
            }
            let marks = |rows: &[_]| -> usize {
                rows.iter().map(|row| ToString::to_string(row).matches(mark).count()).sum()
            };
            let settled = marks(&rows);
            assert!(settled > count - 5000, "only {settled} of {unit:?} after {start:?}");
            assert_eq!(settled + marks(&markdown.finish(80)), count);
        }
    }
}

#[test]
fn a_carriage_return_does_not_hide_the_rest_of_its_line() {
    assert_eq!(render("see \r<div>this *too*", 80)[0].to_string(), "see <div>this too");
}

//! No text after a command hides it from the permissions. Nothing is run.

use std::sync::LazyLock;

use agent::os::sandbox::Route;
use agent::permission::shell::{MAX_COMMAND_BYTES, Script};
use agent::permission::{Judge, Request, Rules, Verdict, Zones};
use agent::protocol::Mode;

use crate::home::CONFIG;

static ZONES: LazyLock<Zones> =
    LazyLock::new(|| Zones::new(CONFIG.clone(), &mut Vec::new()).unwrap());

pub fn check(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let script = parsed(&text);
    if verdict(&text, &script, Mode::Plan, &[]).is_none() {
        assert!(script.only_reads(), "plan mode lets it run");
        assert_eq!(verdict(&text, &script, Mode::Ask, &[]), None, "ask mode is the stricter");
    }
    // The shell runs the first line before it reads the next.
    let text = format!("shred it\n{text}");
    if text.len() >= MAX_COMMAND_BYTES {
        return;
    }
    let script = parsed(&text);
    assert!(verdict(&text, &script, Mode::Ask, &[]).is_some(), "no question is asked");
    let denied = verdict(&text, &script, Mode::Full, &["bash(shred *)".into()]);
    assert!(denied.is_some_and(|verdict| verdict.is_final), "the rule does not deny it");
}

fn parsed(text: &str) -> Script {
    Script::parse(text, &CONFIG.places.cwd, &CONFIG.places.home)
}

fn verdict(text: &str, script: &Script, mode: Mode, deny: &[String]) -> Option<Verdict> {
    let [allow, deny] = &[&[], deny].map(|rules| Rules::parse(rules, &CONFIG.places).unwrap());
    let request =
        Request { tool: "bash", text, script, unconfined: false, route: Route::Namespaces };
    Verdict::of(Judge { mode, zones: &ZONES, allow, deny }.run(&request).concerns)
}

//! Imports run one way.

use std::path::Path;

/// A module may use only those after it.
const ORDER: &str = "cli repl web acp auto_harness runner session rails tools agent definitions llm \
    mcp permission prompt schedule snapshot store config net os protocol text";

#[test]
fn no_module_imports_from_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let rank = |module: &str| ORDER.split(' ').position(|listed| listed == module);
    let reference = regex::Regex::new(r"crate::(\w+|\{[^;]*)").unwrap();
    let mut checked = 0;
    for file in ignore::Walk::new(&source).flatten().filter(|file| file.depth() > 1) {
        let Ok(code) = std::fs::read_to_string(file.path()) else { continue };
        let module = file.path().strip_prefix(&source).unwrap().iter().next().unwrap();
        let own = rank(module.to_str().unwrap()).expect("a new module needs a place in the order");
        for found in reference.captures_iter(&code) {
            for used in found[1].split(['{', '}', ',', ' ']).filter_map(rank) {
                assert!(used >= own, "{} uses {}", file.path().display(), &found[0]);
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}

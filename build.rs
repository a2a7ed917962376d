//! Links the release binary on Linux so that it is small, needs only libc, and a run touches few of
//! its pages. Those pages are most of the agent's memory, and much of its start-up time.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

/// Written by `scripts/hot-code.py`. A line that is out of date matches nothing, and does no harm.
const HOT_CODE: &str = "scripts/hot-code.txt";
const FOLD_IDENTICAL_CODE: &str = "-Wl,--icf=all";
const SHARE_STRING_ENDS: &str = "-Wl,-O2";
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
/// The unwinder, which otherwise comes from `libgcc_s.so`.
const UNWINDER: &str = "static:-bundle=gcc_eh";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HOT_CODE}");
    let is_native = variable("HOST") == variable("TARGET");
    if !(variable("PROFILE") == "release" && is_native && variable("HOST").ends_with("linux-gnu")) {
        return Ok(());
    }
    let script = scratch("layout.ld");
    fs::write(&script, layout(&fs::read_to_string(HOT_CODE)?))?;
    let lay_out = format!("-T{}", script.display());
    for flag in [&lay_out, FOLD_IDENTICAL_CODE, SHARE_STRING_ENDS, PACK_RELOCATIONS] {
        if works_here(&format!("-Clink-arg={flag}"))? {
            println!("cargo::rustc-link-arg-bins={flag}");
        }
    }
    if works_here(&format!("-l{UNWINDER}"))? {
        println!("cargo::rustc-link-lib={UNWINDER}");
    }
    Ok(())
}

/// A linker script that puts these functions side by side. It also drops SQLite's unwind tables,
/// since no panic passes through C.
fn layout(functions: &str) -> String {
    let rule = |function| format!("*(.text.{function} .text.unlikely.{function})\n");
    let rules: String = functions.lines().map(rule).collect();
    let unused = "/DISCARD/ : { *libsqlite3_sys*(.eh_frame) }";
    format!("SECTIONS {{ {unused} .text.hot : {{\n{rules}}} }} INSERT BEFORE .text;\n")
}

/// Whether a program built with this flag runs, and unwinds. Linkers differ in what they accept,
/// and a glibc before 2.36 cannot load packed relocations.
fn works_here(flag: &str) -> io::Result<bool> {
    let (source, program) = (scratch("trial.rs"), scratch("trial"));
    fs::write(&source, "fn main() { std::panic::catch_unwind(|| panic!()).unwrap_err(); }")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(source).arg("-o").arg(&program).arg(flag);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.output()?.status.success() && Command::new(program).output()?.status.success())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn scratch(name: &str) -> PathBuf {
    PathBuf::from(variable("OUT_DIR")).join(name)
}

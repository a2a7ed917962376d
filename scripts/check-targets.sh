#!/usr/bin/env bash
# Lints the code and the tests for macOS and Windows, on Linux, with Rust from conda-forge.
# Needs micromamba. Nothing is linked, so `true` stands in for those systems' C compilers.
set -euo pipefail
cd "$(dirname "$0")/.."

all=(aarch64-apple-darwin x86_64-pc-windows-msvc)
(($#)) || set -- "${all[@]}"
rust=${XDG_CACHE_HOME:-$HOME/.cache}/agent-interop/rust
[[ -x $rust/bin/cargo ]] || micromamba create -q -y -p "$rust" -c conda-forge rust "${all[@]/#/rust-std-}"

for target in "$@"; do
  PATH=$rust/bin:$PATH TARGET_CC=true TARGET_AR=true CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc \
    cargo clippy --locked --all-targets --target "$target" --target-dir target/other-systems -- -D warnings
done

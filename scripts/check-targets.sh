#!/usr/bin/env bash
# Lints the code and the tests for macOS and Windows, on Linux, with Rust from conda-forge.
# Needs micromamba. Nothing is linked, so the C code is left out.
set -euo pipefail
cd "$(dirname "$0")/.."

all=(aarch64-apple-darwin x86_64-pc-windows-msvc)
(($#)) || set -- "${all[@]}"
rust=${XDG_CACHE_HOME:-$HOME/.cache}/agent-interop/rust
[[ -x $rust/bin/cargo ]] || micromamba create -q -y -p "$rust" -c conda-forge rust "${all[@]/#/rust-std-}"

# Stands in for the archiver, whose library has to exist.
archiver=$PWD/target/other-systems/empty-library
mkdir -p "${archiver%/*}"
cat >"$archiver" <<'SCRIPT'
#!/bin/sh
for word; do case $word in *.a) echo '!<arch>' >"${word#-out:}" ;; esac; done
SCRIPT
chmod +x "$archiver"

export PATH=$rust/bin:$PATH TARGET_CC=true TARGET_AR=$archiver CARGO_TARGET_DIR=target/other-systems
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
for target in "$@"; do
  cargo clippy --locked --all-targets --features blake3/pure --target "$target" -- -D warnings
done

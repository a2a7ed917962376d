#!/usr/bin/env bash
# Builds agent.exe and tries it under Wine. Needs Wine, mingw-w64, micromamba, and Rust's target
# x86_64-pc-windows-gnu. Arguments name the checks to run; the default is all of them.
set -euo pipefail
cd "$(dirname "$0")/.."

target=x86_64-pc-windows-gnu
# The stack that Microsoft's linker gives, which is half of this one's.
cargo rustc --locked --bin agent --target $target -- -Clink-arg=-Wl,--stack,1048576
AGENT=$(realpath "${CARGO_TARGET_DIR:-target}/$target/debug/agent.exe")

# Git Bash is this Bash.
MSYS_BASH=${XDG_CACHE_HOME:-$HOME/.cache}/agent-interop/msys/Library/usr/bin/bash.exe
[[ -f $MSYS_BASH ]] ||
  CONDA_OVERRIDE_WIN=10 micromamba create -q -y -p "${MSYS_BASH%/Library/*}" --platform win-64 \
    -c conda-forge m2-bash

WINEPREFIX=$(mktemp -d)
# The overrides keep Wine from downloading .NET and a browser engine.
export AGENT MSYS_BASH WINEPREFIX WINEDLLOVERRIDES="mscoree,mshtml=" WINEDEBUG=-all LANG=C.UTF-8
trap 'wineserver -k || true; wineserver -w; rm -rf "$WINEPREFIX"' EXIT
wineserver -p
# Wine's services start here, where they inherit no pipe that a check would wait on.
wine winecfg -v win10 </dev/null >"$WINEPREFIX/setup.log" 2>&1
x86_64-w64-mingw32-gcc -shared scripts/wine/bcryptprimitives.c \
  -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
python3 -B scripts/wine/smoke.py "$@"

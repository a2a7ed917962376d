#!/usr/bin/env bash
# Runs install.ps1 under PowerShell, and checks the workflow. Both tools come from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools=${XDG_CACHE_HOME:-$HOME/.cache}/agent-interop/install
if [[ ! -x $tools/bin/pwsh ]]; then
  command -v micromamba >/dev/null || { echo "$0 needs micromamba on PATH" >&2 && exit 1; }
  micromamba create -q -y -p "$tools" -c conda-forge powershell actionlint
fi
"$tools/bin/actionlint"
TEST_PWSH=$tools/bin/pwsh cargo test --test it shipping::installers::powershell:: -- --ignored

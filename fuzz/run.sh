#!/usr/bin/env bash
# Usage: [GROWTH=1] fuzz/run.sh stream|leak|edit|command|journal|markdown [libFuzzer's flags]
#        fuzz/run.sh lint
# Fuzzing needs `cargo install --locked cargo-fuzz` and a C++ compiler. An input that breaks a
# promise is saved in fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")"
cp -p manifest.toml Cargo.toml
# The agent is fuzzed with the versions that it ships with.
cp ../Cargo.lock .
if [ "${1:-}" = lint ]; then
  cargo fmt --check
  exec cargo clippy --no-default-features --target-dir ../target -- -D warnings
fi

export PARSER=${1:?name a parser}
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each word is a first input, and an entry of the dictionary if it fits libFuzzer's 64 bytes.
mkdir -p "corpus/$PARSER"
count=0
while IFS= read -r word; do
  seed=corpus/$PARSER/word-$((count += 1))
  printf %b "$word" >"$seed"
  if [ "$(wc -c <"$seed")" -le 64 ]; then
    printf '"%s"\n' "$(od -An -v -tx1 "$seed" | tr -d '\n' | sed 's/ /\\x/g')"
  fi
done <"words/$PARSER.txt" >"$scratch/dictionary"

TMPDIR=$scratch cargo fuzz run --sanitizer none --codegen-units 16 parsers "corpus/$PARSER" -- \
  -dict="$scratch/dictionary" -max_len=2048 -timeout=20 -max_total_time=180 "$@"

#!/usr/bin/env bash
# Holds the Linux release binary to its size, and to needing only the C library.
set -euo pipefail
binary=${1:-$(dirname "$0")/../target/release/agent}
limit=13000000

size=$(wc -c <"$binary")
libraries=$(ldd "$binary" | awk '/=>/ { print $1 }')
echo "$size bytes; needs ${libraries//$'\n'/ }"
((size <= limit)) || { echo "that is over $limit bytes" >&2 && exit 1; }
if grep -Ev '^lib(c|m|dl|rt|util|pthread)\.so' <<<"$libraries"; then
  echo "that is no part of the C library" >&2 && exit 1
fi

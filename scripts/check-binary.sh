#!/usr/bin/env bash
# Shows the Linux release binary's size, and fails if it needs more than the C library.
set -euo pipefail
binary=${1:-$(dirname "$0")/../target/release/agent}

libraries=$(ldd "$binary" | awk '/=>/ { print $1 }')
echo "$(wc -c <"$binary") bytes; needs ${libraries//$'\n'/ }"
if grep -Ev '^lib(c|m|dl|rt|util|pthread)\.so' <<<"$libraries"; then
  echo "that is no part of the C library" >&2 && exit 1
fi
if readelf --sections "$binary" | grep '\.symtab' >/dev/null; then
  echo "it is not stripped" >&2 && exit 1
fi

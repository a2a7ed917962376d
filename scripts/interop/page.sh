#!/usr/bin/env bash
# Drives the browser page in Chromium, against the real binary and a scripted model. Arguments go to
# Node, such as --test-name-pattern=undo. With --picture, it draws docs/web.png instead.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v "${CHROMIUM:-chromium}" >/dev/null; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null
fi
# shellcheck source=.ci/node.sh
source .ci/node.sh
if [[ -z ${AGENT:-} ]]; then
  cargo build --quiet
  AGENT=${CARGO_TARGET_DIR:-target}/debug/agent
fi
AGENT=$(realpath "$AGENT")
CHROMIUM=$(command -v "${CHROMIUM:-chromium}")
export AGENT CHROMIUM

if [[ ${1:-} == --picture ]]; then
  node scripts/interop/page/picture.js
else
  node --test-reporter=spec "$@" scripts/interop/page/all.js
fi

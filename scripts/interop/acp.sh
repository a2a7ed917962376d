#!/usr/bin/env bash
# Tests `agent acp` with the protocol's own SDK as the editor.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=.ci/node.sh
source .ci/node.sh
cargo build
AGENT=$PWD/target/debug/agent node --test scripts/interop/acp/sdk.test.js

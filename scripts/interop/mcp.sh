#!/usr/bin/env bash
# Tests all three MCP transports against the reference server, and runs the client scenarios of the
# conformance suite. mcp/not-passed.txt lists the scenarios that are known not to pass.
set -euo pipefail
cd "$(dirname "$0")/../.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/agent-interop/mcp
if ! { command -v npm && command -v python3; } >/dev/null; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq npm python3
fi
# The suite needs a newer Node than Debian's. Only its prerelease covers revision 2026-07-28.
mkdir -p "$cache"
npm install --prefix "$cache" --save-exact --no-fund --no-audit --loglevel error node@22.24.0 \
  @modelcontextprotocol/server-everything@2026.8.31 \
  conformance@npm:@modelcontextprotocol/conformance@0.1.16 \
  conformance-next@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12
modules=$cache/node_modules
export PATH=$modules/node/bin:$PATH
preload=$PWD/scripts/interop/mcp/loopback.cjs
export NODE_OPTIONS="--require \"$preload\""

servers=()
trap 'kill "${servers[@]}" 2>/dev/null || true' EXIT
everything=$modules/@modelcontextprotocol/server-everything/dist/index.js

# Sets $port.
serve() {
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  PORT=$port node "$everything" "$1" >"$cache/$1.log" 2>&1 &
  servers+=($!)
  for _ in {1..600}; do
    (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && return
    sleep 0.1
  done
  cat "$cache/$1.log"
  return 1
}
serve sse
export TEST_MCP_SSE_URL=http://127.0.0.1:$port/sse
serve streamableHttp
export TEST_MCP_HTTP_URL=http://127.0.0.1:$port/mcp
TEST_MCP_SCRIPT=$everything cargo test --test it mcp::everything:: -- --ignored

AGENT=$(realpath "${CARGO_TARGET_DIR:-target}/debug/agent")
export AGENT PYTHONPATH=$PWD/benches
python3 scripts/interop/mcp/score.py "$modules/conformance"
python3 scripts/interop/mcp/score.py "$modules/conformance-next" 2026-07-28

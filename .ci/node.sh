# shellcheck shell=bash
# Sourced from the project's root. Installs package.json's tools, and puts them and their own Node,
# which is newer than Debian's, on PATH.
if ! command -v npm >/dev/null; then
  with_root=()
  ((EUID == 0)) || with_root=(sudo)
  "${with_root[@]}" apt-get update -qq
  "${with_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq npm >/dev/null
fi
if [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then
  npm ci --no-fund --no-audit --loglevel error
fi
export PATH=$PWD/node_modules/.bin:$PATH

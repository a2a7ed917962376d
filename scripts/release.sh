#!/usr/bin/env bash
# Makes this system's release archive, and lists it with the installers in SHA256SUMS.
# Usage: scripts/release.sh [FOLDER], by default target/dist. Packs $AGENT if that is set.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/target/dist}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

target=$(rustc --print host-tuple)
program=agent
[[ $target != *windows* ]] || program=agent.exe
if [[ -z ${AGENT-} ]]; then
  PATH=$PATH:$stage/bin cargo install --locked --no-track --path "$root" --root "$stage"
  AGENT=$stage/bin/$program
fi
version=$("$AGENT" --version)
name=agent-${version##* }-$target

mkdir -p "$stage/$name" "$out"
cp "$AGENT" "$stage/$name/$program"
cp -R "$root"/{LICENSE,README.md,CHANGELOG.md,docs} "$stage/$name"
"$AGENT" man >"$stage/$name/agent.1"
# The variable keeps macOS from adding a ._ file for each file.
COPYFILE_DISABLE=1 tar -czf - -C "$stage" "$name" >"$out/$name.tar.gz"
cp "$root"/install.{sh,ps1} "$out"

cd "$out"
hash=(sha256sum)
command -v sha256sum >/dev/null || hash=(shasum -a 256)
"${hash[@]}" agent-*.tar.gz install.ps1 install.sh | tee SHA256SUMS

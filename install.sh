#!/bin/sh
# Installs, upgrades or removes `agent`. See docs/install.md.
#
# Every file lives in PREFIX/lib/openjiuwen and is linked to from where it is looked for. A link
# that leads there is how this script knows what it may replace or remove.
set -eu

NAMES='agent openjiuwen'

usage() {
  cat <<'TEXT'
Usage: install.sh [--prefix DIR] [--sha256 HASH] [SOURCE]
       install.sh [--prefix DIR] --uninstall

SOURCE is a checkout, a git URL, or a release archive (a .tar.gz file or URL).
Without one, the checkout that holds this script is built. Run it again to upgrade.

  --prefix DIR    Install under DIR [default: ~/.local]
  --sha256 HASH   The archive's hash [default: from the SHA256SUMS beside it]
  --uninstall     Remove the program, and keep settings and conversations
TEXT
}

say() { printf '%s\n' "$@"; }
has() { command -v "$1" >/dev/null 2>&1; }
exists() { [ -e "$1" ] || [ -L "$1" ]; }
quoted() { printf "'%s'" "$(say "$1" | sed "s/'/'\\\\''/g")"; }

fail() {
  say "error: $1" >&2
  exit "${2:-1}"
}

read_arguments() {
  prefix=${HOME:+$HOME/.local} source='' sha256='' action=install
  while [ $# -gt 0 ]; do
    case $1 in
      --prefix=?*) prefix=${1#*=} ;;
      --sha256=?*) sha256=${1#*=} ;;
      --prefix | --sha256)
        [ -n "${2-}" ] || fail "$1 needs a value" 2
        if [ "$1" = --prefix ]; then prefix=$2; else sha256=$2; fi
        shift ;;
      --uninstall) action=uninstall ;;
      -h | --help) usage && exit ;;
      -*) fail "there is no option $1; see --help" 2 ;;
      *)
        [ -z "$source" ] || fail "give one source, not both $source and $1" 2
        source=$1 ;;
    esac
    shift
  done
  case $prefix in
    '') fail "there is no folder to install in; give --prefix DIR" 2 ;;
    /*) ;;
    \~ | \~/*) prefix=$HOME${prefix#?} ;;
    *) prefix=$PWD/${prefix#./} ;;
  esac
  prefix=${prefix%/}
  bin=$prefix/bin files=$prefix/lib/openjiuwen
}

# Calls "$1 FILE LINK" for everything that goes with the command "$2".
each_link() {
  "$1" agent "$bin/$2"
  "$1" agent.1 "$prefix/share/man/man1/$2.1"
  "$1" "$2.bash" "$prefix/share/bash-completion/completions/$2"
  "$1" "$2.zsh" "$prefix/share/zsh/site-functions/_$2"
  "$1" "$2.fish" "$prefix/share/fish/vendor_completions.d/$2.fish"
}

is_ours() {
  case $(readlink "$1" 2>/dev/null) in
    */lib/openjiuwen/agent | */lib/openjiuwen/agent.* | */lib/openjiuwen/openjiuwen.*) true ;;
    *) false ;;
  esac
}

add_link() {
  if exists "$2" && ! is_ours "$2"; then return; fi
  mkdir -p "${2%/*}"
  ln -sf "$files/$1" "$2"
}

remove_link() {
  if is_ours "$2"; then rm "$2"; fi
  rm -f "$files/$1"
}

# Prints the other program that the command "$1" would overwrite or hide, if there is one.
rival() {
  is_ours "$bin/$1" && return
  for found in "$bin/$1" "$(command -v "$1" || true)"; do
    if exists "$found" && ! is_ours "$found"; then say "$found" && return; fi
  done
}

choose_names() {
  names=''
  for name in $NAMES; do
    other=$(rival "$name")
    if [ -z "$other" ]; then
      names="${names:+$names }$name"
    else
      say "$other is another program, so it keeps the name \`$name\`." >&2
    fi
  done
  [ -n "$names" ] || fail "both names are taken; remove or rename one of those programs"
}

copy() {
  case $1 in
    http://* | https://* | file://*)
      if has curl; then curl -fsSL -o "$2" "$1"; else wget -q -O "$2" "$1"; fi ;;
    *) cp -- "$1" "$2" ;;
  esac
}

listed_hash() {
  archive=${source%%\?*} && archive=${archive##*/}
  sums=${source%"$archive"*}SHA256SUMS
  copy "$sums" "$stage/sums" || fail "cannot read $sums; put it there, or give --sha256 HASH"
  NAME=$archive awk '{ sub(/\r$/, ""); name = substr($0, 67); sub(/^\.\//, "", name) }
    name == ENVIRON["NAME"] { print $1; found = 1; exit } END { exit !found }' "$stage/sums" ||
    fail "$sums does not list $archive"
}

from_archive() {
  copy "$source" "$stage/archive" || fail "cannot read $source"
  [ -n "$sha256" ] || sha256=$(listed_hash)
  actual=$(if has sha256sum; then sha256sum; else shasum -a 256; fi <"$stage/archive")
  [ "${actual%% *}" = "$(say "$sha256" | tr A-F a-f)" ] ||
    fail "the SHA-256 of $source is ${actual%% *}, not $sha256; download it again"
  mkdir "$stage/unpacked"
  tar -xzf - -C "$stage/unpacked" <"$stage/archive" || fail "$source is not a tar.gz archive"
  cp "$stage"/unpacked/*/agent "$stage/bin/agent" || fail "$source holds no agent for this system"
}

from_checkout() {
  [ -f "$1/Cargo.toml" ] || fail "$source is not a checkout: it has no Cargo.toml"
  # With the stage on PATH, cargo gives no advice about adding it.
  PATH=$PATH:$stage/bin cargo install --locked --no-track --path "$1" --root "$stage" --bin agent ||
    fail "the build failed; it needs a current stable Rust and a C compiler"
}

from_git() {
  git clone -q --depth 1 -- "$source" "$stage/checkout" || fail "cannot clone $source"
  from_checkout "$stage/checkout"
}

choose_route() {
  if [ -z "$source" ]; then
    source=$(dirname -- "$0")
    if [ ! -f "$0" ] || [ ! -f "$source/Cargo.toml" ]; then
      fail "name a checkout, a git URL or a release archive; see --help" 2
    fi
  fi
  case $source in
    *.tar.gz | *.tar.gz\?*) route=from_archive && return ;;
    *:*) route=from_git ;;
    *) [ -d "$source" ] || fail "$source is no checkout, git URL or .tar.gz archive" ;;
  esac
  if [ -d "$source" ]; then route=from_checkout; fi
  [ -z "$sha256" ] || fail "--sha256 is for a .tar.gz archive, and $source is not one" 2
  has cargo || fail "building needs Rust (https://rustup.rs); or install from a release archive"
}

# Nothing that is installed is touched until the new program has run.
prepare() {
  stage=$(mkdir -p "$bin" "$prefix/lib" && mktemp -d "$files.XXXXXX") ||
    fail "cannot write to $prefix; choose another folder with --prefix DIR"
  trap 'rm -rf "$stage"' EXIT
  trap 'exit 130' HUP INT TERM
  mkdir "$stage/bin"
  "$route" "$source"
  chmod 755 "$stage/bin/agent"
  version=$("$stage/bin/agent" --version) || fail "the program in $source does not run on this system"
  "$stage/bin/agent" man >"$stage/bin/agent.1"
  for name in $names; do
    for shell in bash zsh fish; do
      "$stage/bin/agent" completions "$shell" --name "$name" >"$stage/bin/$name.$shell"
    done
  done
}

advise_on_path() {
  found=$(command -v "${names%% *}" || true)
  [ "$found" != "$bin/${names%% *}" ] || return 0
  # shellcheck disable=SC2088 # Shown, not opened.
  case ${SHELL-} in
    */zsh) profile='~/.zshrc' ;;
    */bash) if [ "$(uname)" = Darwin ]; then profile='~/.bash_profile'; else profile='~/.bashrc'; fi ;;
    *) profile='~/.profile' ;;
  esac
  if [ -n "$found" ]; then say "$found comes first on your PATH."; else say "$bin is not on your PATH."; fi
  case ${SHELL-} in
    */fish) say "Run this once:" "  fish_add_path --move $(quoted "$bin")" ;;
    *) say "Add this line to $profile, and open a new terminal:" "  export PATH=$(quoted "$bin"):\"\$PATH\"" ;;
  esac
}

install() {
  choose_route
  choose_names
  prepare
  mkdir -p "$files"
  # Renamed into place, so that a copy which is running goes on undisturbed.
  mv -f "$stage"/bin/* "$files"
  for name in $names; do each_link add_link "$name"; done
  say "Installed $version in $bin, as: $names"
  advise_on_path
}

uninstall() {
  [ -e "$files/agent" ] || fail "this script has installed nothing in $prefix; give its --prefix"
  for name in $NAMES; do each_link remove_link "$name"; done
  rmdir "$files" 2>/dev/null || true
  say "Removed agent from $prefix. Settings and conversations are still in ~/.openjiuwen."
}

# Called last, so that a download of this script that was cut short does nothing.
main() {
  read_arguments "$@"
  if [ "$action" = install ]; then install; else uninstall; fi
}

main "$@"

#!/usr/bin/env python3
"""Rewrites scripts/hot-code.txt, the functions that an ordinary run executes, for build.rs.

Run it from the project's root when a run's memory has crept up. Needs valgrind, on x86-64 Linux.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, "benches")
from model import Model, Reply

BUILD = ["cargo", "rustc", "--release", "--bin", "agent", "--", "-C", "strip=none"]
ANSWER = [Reply("An answer, 一个回答。\n" * 50, piece=4)]
WORK = [
    Reply(calls=[("read_file", {"file_path": "a.py"})]),
    Reply(calls=[("edit_file", {"file_path": "a.py", "old_string": "1", "new_string": "2"})]),
    Reply(calls=[("bash", {"command": "cat a.py | sort > b.txt"})]),
    *ANSWER,
]


def executed(binary: Path, replies: list[Reply]) -> set[str]:
    with (tempfile.TemporaryDirectory() as home,
          Model(lambda _, turn: replies[turn]) as model):
        project, profile = Path(home, "project"), Path(home, "profile")
        subprocess.run(["git", "init", "-q", project], check=True)
        (project / "a.py").write_text("x = 1\n")
        environment = {"HOME": home, "PATH": os.environ["PATH"], "OPENJIUWEN_API_KEY": "sk-example",
                       "OPENJIUWEN_API_BASE": model.url, "OPENJIUWEN_MODEL": "m"}
        callgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no",
                     f"--callgrind-out-file={profile}"]
        # No command can start under valgrind. With leave, at least the way there is recorded.
        run = [str(binary), "run", "--allow", "bash", "go"]
        subprocess.run([*callgrind, *run], cwd=project, env=environment, check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        symbols = re.findall(r"^fn=(_(?:ZN|R)[^'\n]+)", profile.read_text(), re.MULTILINE)
        return {pattern(symbol) for symbol in with_aliases(binary, set(symbols))}


def with_aliases(binary: Path, symbols: set[str]) -> set[str]:
    """Identical functions are folded into one, whose section may be named after any of them."""
    listing = subprocess.run(["nm", binary], check=True, capture_output=True, text=True).stdout
    functions = re.findall(r"^(\w+) [tT] (_(?:ZN|R).+)", listing, re.MULTILINE)
    addresses = {address for address, symbol in functions if symbol in symbols}
    return symbols | {symbol for address, symbol in functions if address in addresses}


def pattern(symbol: str) -> str:
    """Without the hashes, which differ from build to build."""
    symbol = re.sub(r"((?<=17h)[0-9a-f]{16}E)?(\.llvm)?(\.\d+)*$", "", symbol)
    return re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", symbol).replace("$", "?") + "*"


def main() -> None:
    if "AGENT" not in os.environ:
        subprocess.run(BUILD, check=True)
    binary = Path(os.environ.get("AGENT", "target/release/agent")).resolve()
    always = executed(binary, ANSWER)
    lines = sorted(always) + sorted(executed(binary, WORK) - always)
    Path("scripts/hot-code.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

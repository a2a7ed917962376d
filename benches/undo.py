#!/usr/bin/env python3
"""Times snapshots of a large tree against a scripted model. Both are left as they were.

Run from the project's root:  benches/undo.py CHECKOUT [TREE]
CHECKOUT is in git, such as Debian's linux-source after `git init; git add -f .; git commit`.
TREE is a folder that is not in git, such as the same source as unpacked.
"""

from __future__ import annotations

import argparse
import itertools
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from model import Model, Reply, Request

AGENT = Path(os.environ.get("AGENT", "target/release/agent")).resolve()
RUNS = 7
THINKING_S = 1.0
# Nothing is scanned around a command that provably only reads, and this one does not.
COMMAND = Reply(calls=[("bash", {"command": "umask 22"})])
READ = Reply(calls=[("list_files", {}), ("bash", {"command": "ls"})])
Row = tuple[str, str, str]


@dataclass
class Turn:
    """Milliseconds from each reply to the next request, and from the last to the exit."""

    steps: list[float]
    end: float


def turn(project: Path, home: Path, replies: list[Reply], thinking: float = 0) -> Turn:
    """The model thinks for `thinking` seconds before its first reply."""
    script = [*replies, Reply("done")]

    def answer(_: Request, step: int) -> Reply:
        time.sleep(0 if step else thinking)
        return script[step]

    with Model(answer) as model:
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "OPENJIUWEN_MODEL": "m",
               "OPENJIUWEN_API_BASE": model.url, "OPENJIUWEN_API_KEY": "k"}
        done = subprocess.run([AGENT, "run", "--mode", "full", "go"], cwd=project, env=env,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        ended = time.perf_counter()
    # A snapshot that was not taken would be timed as a fast one.
    if done.returncode != 0 or "undo " in done.stderr:
        raise SystemExit(done.stderr)
    pairs = itertools.pairwise(model.requests)
    return Turn([(b.arrived - a.answered) * 1000 for a, b in pairs],
                (ended - model.requests[-1].answered) * 1000)


def git_status_ms(checkout: Path) -> float:
    started = time.perf_counter()
    subprocess.run(["git", "--no-optional-locks", "status", "--porcelain"], cwd=checkout,
                   capture_output=True, check=True)
    return (time.perf_counter() - started) * 1000


def megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def measure(project: Path, home: Path, in_git: bool) -> list[Row]:
    kind = "in git" if in_git else "without git"
    reading = [turn(project, home, [READ], 0.1).end for _ in range(3)]
    first = turn(project, home, [COMMAND]).steps[0]
    stored = megabytes(home)
    statuses, turns = [], []
    for _ in range(RUNS):
        statuses.append(git_status_ms(project) if in_git else 0)
        turns.append(turn(project, home, [COMMAND]))
    status = statistics.median(statuses)

    def scan(name: str, times: list[float]) -> Row:
        ms = statistics.median(times)
        if not in_git:
            return (f"{name}, {kind}", f"{ms:.0f} ms", "")
        return (f"{name}, {kind}", f"{ms:.0f} ms, {ms / status:.2f} × git status", "1.5 ×")

    steps = [Reply(calls=[("bash", {"command": f"umask {n:o}"})]) for n in range(20)]
    thought = turn(project, home, steps, THINKING_S).steps
    with tempfile.NamedTemporaryFile(dir=project, prefix="undo-benchmark-") as scratch:
        steps = [Reply(calls=[("bash", {"command": f"echo {n} >> {Path(scratch.name).name}"})])
                 for n in range(20)]
        writing = turn(project, home, steps).steps
    return [
        *([("git status", f"{status:.0f} ms", "")] if in_git else []),
        (f"exit after a turn that only reads, {kind}", f"{max(reading):.1f} ms", "no wait"),
        (f"first snapshot, {kind}", f"{first / 1000:.1f} s, {stored:.0f} MB stored",
         "borrows" if in_git else "up to the cap"),
        scan("scan that begins a turn", [t.steps[0] for t in turns]),
        scan("scan that ends a turn, and the exit", [t.end for t in turns]),
        (f"first command after {THINKING_S:.0f} s of thinking, {kind}", f"{thought[0]:.0f} ms", ""),
        (f"later command, {kind}", f"{statistics.median(thought[1:]):.1f} ms", "no scan"),
        (f"later command that changes a file, {kind}",
         f"{statistics.median(writing[1:]):.1f} ms", "no scan"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("tree", type=Path, nargs="?")
    args = parser.parse_args()
    print("| figure | value | goal |\n|---|---:|---:|")
    for project, in_git in ((args.checkout, True), (args.tree, False)):
        if project:
            with tempfile.TemporaryDirectory(prefix="undo-") as home:
                for row in measure(project, Path(home), in_git):
                    print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()

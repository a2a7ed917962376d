#!/usr/bin/env python3
"""Watches memory, descriptors and children over 5,000 steps of mixed work. Linux only.

Run from the project's root:  benches/endurance.py
"""

from __future__ import annotations

import contextlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from conversations import Place, output_of
from model import Json, Model, Reply, Request
from repl import Terminal

STEPS = 5000
STEPS_IN_A_TURN = 50
WINDOW = 32_000
SUBAGENT_TASK = "Look around"


class Sample(NamedTuple):
    megabytes: float
    descriptors: int
    threads: int
    descendants: int


def descendants(pid: int) -> int:
    """Zombies count too."""
    with contextlib.suppress(OSError):
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for listing in lists for child in listing.read_text().split()]
        return sum(1 + descendants(child) for child in children)
    return 0


def sample(pid: int) -> Sample:
    status = Path(f"/proc/{pid}/status").read_text()
    resident, threads = (int(status.split(name)[1].split()[0]) for name in ("VmRSS:", "Threads:"))
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return Sample(resident / 1000, descriptors, threads, descendants(pid))


def call(step: int) -> tuple[str, Json]:
    lap = step // 10
    calls: list[tuple[str, Json]] = [
        ("read_file", {"file_path": "count"}),
        ("edit_file", {"file_path": "count", "old_string": f"{lap}", "new_string": f"{lap + 1}"}),
        ("bash", {"command": f"seq {step} {step + 300}"}),
        ("grep", {"pattern": f"{lap}|word"}),
        ("write_file", {"file_path": f"scratch-{lap}", "content": "word\n" * 100}),
        ("bash", {"command": f"rm scratch-{lap}"}),
        ("bash", {"command": f"sleep 0.01; echo {step}", "run_in_background": True}),
        ("list_files", {"path": "."}),
        ("todo_create", {"tasks": [{"content": f"Step {step}"}]}),
        ("glob", {"pattern": f"{{count,{lap}}}"}),
    ]
    # A turn may start only a hundred subagents.
    if step % 50 == 9:
        return "task", {"subagent_type": "research_agent", "task_description": SUBAGENT_TASK}
    return calls[step % len(calls)]


class Work:
    """A model that makes STEPS calls, ends a turn after every `turn` of them, and takes samples."""

    def __init__(self, turn: int) -> None:
        self.turn, self.pid = turn, 0
        self.samples: list[Sample] = []
        self.ended_at = 0

    def reply(self, request: Request, _: int) -> Reply:
        last, step = request.body["messages"][-1], len(self.samples)
        request.body = {}
        if last["role"] == "user" and SUBAGENT_TASK in last["content"]:
            return Reply("Nothing to report.")
        if last["role"] == "tool" and last["content"].startswith(("Error", "Refused")):
            return Reply(status=400, raw=[json.dumps({"error": last["content"]}).encode()])
        if step % self.turn == 0 and step > self.ended_at:
            self.ended_at = step
            return Reply(f"Reached-{step}")
        self.samples.append(sample(self.pid))
        return Reply("Next, **this**:", calls=[call(step)], piece=200)


def headless(place: Place, model: Model, work: Work) -> None:
    child = place.start("run", "go", url=model.url)
    work.pid = child.pid
    output_of(child)


def on_a_terminal(place: Place, model: Model, work: Work) -> None:
    with Terminal(place.home, place.project, model) as terminal:
        work.pid = terminal.process.pid
        for step in range(work.turn, STEPS + 1, work.turn):
            terminal.time(b"go", b"go")
            terminal.idle(0.05)
            terminal.time(b"\r", f"Reached-{step}".encode())
            terminal.idle(0.05)


def measure(name: str, drive: Callable[[Place, Model, Work], None], turn: int) -> None:
    work = Work(turn)
    with (tempfile.TemporaryDirectory() as root,
          Model(work.reply, aside=lambda _: Reply("A summary. " * 100)) as model):
        place = Place(root)
        settings = {"mode": "auto", "maxIterations": 2 * STEPS, "contextWindow": WINDOW}
        (place.home / ".openjiuwen" / "settings.json").write_text(json.dumps(settings))
        (place.project / "count").write_text("0\n")
        drive(place, model, work)
        assert (place.project / "count").read_text() == f"{STEPS // 10}\n"
    assert len(work.samples) == STEPS and model.asides
    for start in (0, STEPS // 2, STEPS - 500):
        peaks = (max(values) for values in zip(*work.samples[start : start + 500], strict=True))
        figures = " | ".join(f"{peak:.3g}" for peak in peaks)
        print(f"| {name} | {start + 1:,} to {start + 500:,} | {figures} |", flush=True)


def main() -> None:
    print("| Peaks of | In steps | MB | Descriptors | Threads | Processes below it |")
    print("|---|---|--:|--:|--:|--:|")
    measure("`agent run`, one turn", headless, STEPS)
    measure(f"The terminal, {STEPS // STEPS_IN_A_TURN} turns", on_a_terminal, STEPS_IN_A_TURN)


if __name__ == "__main__":
    main()

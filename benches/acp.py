#!/usr/bin/env python3
"""What `agent acp` adds between an editor and a scripted model, each also at ten times the size."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from model import Json, Model, Reply, chat_events

ROOT = Path(__file__).resolve().parent.parent
AGENT = Path(os.environ.get("AGENT", ROOT / "target/release/agent")).resolve()
RUNS = 3
STEPS = 10


@dataclass
class Turn:
    """Moments, but for what the editor was sent and the model's record of its requests."""

    started: float
    first_text: float
    ended: float
    updates: list[Json]
    model: Model


def turn(prompt: str, replies: list[Reply], file: str = "") -> Turn:
    """One prompt to a fresh process, in a project whose a.txt holds `file`."""
    with tempfile.TemporaryDirectory() as home, Model(lambda _, n: replies[n]) as model:
        project = Path(home, "project")
        project.mkdir()
        (project / "a.txt").write_text(file)
        env = {"HOME": home, "PATH": os.environ["PATH"], "OPENJIUWEN_MODEL": "m",
               "OPENJIUWEN_API_BASE": model.url, "OPENJIUWEN_API_KEY": "none"}
        started = time.perf_counter()
        updates: list[tuple[float, Json]] = []
        with subprocess.Popen([AGENT, "acp", "--mode", "auto"], cwd=project, env=env, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:

            def call(method: str, params: Json) -> Json:
                assert agent.stdin and agent.stdout
                request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
                print(json.dumps(request), file=agent.stdin, flush=True)
                while "id" not in (message := json.loads(agent.stdout.readline())):
                    updates.append((time.perf_counter(), message["params"]["update"]))
                return dict(message["result"])

            call("initialize", {"protocolVersion": 1})
            session = call("session/new", {"cwd": str(project), "mcpServers": []})["sessionId"]
            blocks = [{"type": "text", "text": prompt}]
            call("session/prompt", {"sessionId": session, "prompt": blocks})
            ended = time.perf_counter()
    first = next(at for at, update in updates if update["sessionUpdate"] == "agent_message_chunk")
    return Turn(started, first, ended, [update for _, update in updates], model)


def first_update(kilobytes: int) -> float:
    done = turn("word " * 200 * kilobytes, [Reply("hello")])
    return done.first_text - done.started


def long_reply(deltas: int) -> float:
    text = "word " * deltas
    done = turn("go", [Reply(raw=[b"".join(chat_events(Reply(text, piece=5), 0, 10))])])
    chunks = [u for u in done.updates if u["sessionUpdate"] == "agent_message_chunk"]
    assert "".join(chunk["content"]["text"] for chunk in chunks) == text
    return done.ended - done.model.requests[0].answered


def edit_step(lines: int) -> float:
    edits = [Reply(calls=[("edit_file", {"file_path": "a.txt", "old_string": f"line {n}\n",
                                         "new_string": f"edit {n}\n"})]) for n in range(STEPS)]
    read = Reply(calls=[("read_file", {"file_path": "a.txt", "limit": STEPS})])
    done = turn("go", [read, *edits, Reply("done")], "".join(f"line {n}\n" for n in range(lines)))
    assert json.dumps(done.updates).count('"newText"') == STEPS
    requests = done.model.requests
    return median(b.arrived - a.answered for a, b in zip(requests[1:], requests[2:], strict=False))


def main() -> None:
    figures: list[tuple[str, Callable[[int], float], int]] = [
        ("start to the first text, with a prompt of {} kB", first_update, 1),
        ("a reply of {} deltas", long_reply, 20_000),
        ("a step that edits a file of {} lines, with its diff", edit_step, 1000),
    ]
    print("| figure | value | at ten times the size |\n|---|---:|---:|")
    for name, measure, size in figures:
        usual, large = (median(measure(n) for _ in range(RUNS)) * 1000 for n in (size, size * 10))
        print(f"| {name.format(f'{size:,}')} | {usual:.1f} ms | {large:.1f} ms |", flush=True)


if __name__ == "__main__":
    main()

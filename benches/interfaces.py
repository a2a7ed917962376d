#!/usr/bin/env python3
"""Times each kind of work through each interface, at a usual size and at ten times that. Then one
turn with the delays of a real model.

A figure runs from the model's first reply until the client has seen the end of the turn.
Usage: benches/interfaces.py [TREE]     TREE is a large project for the realistic turn to search.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from model import Json, Model, Reply, Request, chat_events
from repl import END, Terminal, answer
from service import AGENT, TOKEN, Service, Socket, environment

RUNS = 3
SERVER = Path(__file__).resolve().parent.parent / "tests/it/mcp/server.py"
FIRST_TOKEN_SECONDS, TOKENS_A_SECOND, CHARACTERS_A_TOKEN = 0.3, 50, 4

# Runs one turn, and returns when it had seen the end.
Interface = Callable[[Path, Path, Model], float]


def run(flags: list[str], home: Path, project: Path, model: Model, **variables: str) -> float:
    done = subprocess.run([AGENT, "run", *flags, "go"], cwd=project, check=True,
                          env=environment(home, model.url) | variables,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert END.encode() in done.stdout
    return time.perf_counter()


def remote(home: Path, project: Path, model: Model) -> float:
    with Service(home, project, model.url) as service:
        return run(["--remote", service.url], home, project, model, OPENJIUWEN_SERVER_TOKEN=TOKEN)


def terminal(home: Path, project: Path, model: Model) -> float:
    with Terminal(home, project, model) as screen:
        screen.time(b"go\r", END.encode())
        return time.perf_counter()


def websocket(home: Path, project: Path, model: Model) -> float:
    with Service(home, project, model.url) as service:
        client = Socket(service)
        client.send(type="chat", message="go")
        assert client.until("done")["finish_reason"] == "stop"
        return time.perf_counter()


def editor(home: Path, project: Path, model: Model) -> float:
    with subprocess.Popen([AGENT, "acp"], cwd=project, env=environment(home, model.url),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:

        def call(method: str, **params: object) -> Json:
            assert agent.stdin and agent.stdout
            request = {"jsonrpc": "2.0", "id": "bench", "method": method, "params": params}
            agent.stdin.write(json.dumps(request).encode() + b"\n")
            agent.stdin.flush()
            reply = next(line for line in agent.stdout if b'"id":"bench"' in line)
            return dict(json.loads(reply)["result"])

        call("initialize", protocolVersion=1)
        session = call("session/new", cwd=str(project), mcpServers=[])["sessionId"]
        done = call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
        assert done["stopReason"] == "end_turn"
        return time.perf_counter()


INTERFACES: dict[str, Interface] = {
    "REPL": terminal,
    "text": partial(run, []),
    "json": partial(run, ["-f", "json"]),
    "stream-json": partial(run, ["-f", "stream-json"]),
    "remote": remote,
    "WebSocket": websocket,
    "ACP": editor,
}


def steps(name: str, arguments: Callable[[int], Json], count: int) -> list[Reply]:
    return [Reply(calls=[(name, arguments(number))]) for number in range(count)]


def long_answer(deltas: int) -> list[Reply]:
    text = answer("prose", deltas * 3).replace(END, "") + answer("one code block", deltas)
    return [Reply(raw=[b"".join(chat_events(Reply(text, piece=4), 0, 10))])]


def edits(count: int) -> list[Reply]:
    def edit(number: int) -> Json:
        return {"file_path": "f0", "old_string": f"line {number} of", "new_string": "改 of"}

    return steps("read_file", lambda _: {"file_path": "f0"}, 1) + steps("edit_file", edit, count)


def todos(count: int) -> list[Reply]:
    fields = ("id", "content", "activeForm", "description")
    return steps("todo_create", lambda n: {"tasks": [dict.fromkeys(fields, f"task {n}")]}, count)


def subagents(count: int) -> list[Reply]:
    tasks = steps("task", lambda n: {"subagent_type": "research_agent", "prompt": f"{n}"}, count)
    return [reply for task in tasks for reply in (task, Reply("a report"))]


WORK: list[tuple[str, int, Callable[[int], list[Reply]]]] = [
    ("An answer of {} deltas", 2000, long_answer),
    ("{} reads of 300 lines", 10, partial(steps, "read_file", lambda n: {"file_path": f"f{n}"})),
    ("{} searches", 10, partial(steps, "grep", lambda n: {"pattern": f"line {n} of f{n}$"})),
    ("{} edits", 10, edits),
    ("{} commands", 10, partial(steps, "bash", lambda n: {"command": f"echo {n} > out"})),
    ("A command that prints {} lines", 100_000,
     lambda lines: steps("bash", lambda _: {"command": f"seq {lines}"}, 1)),
    ("{} todo lists", 5, todos),
    ("{} subagents", 3, subagents),
    ("{} MCP calls", 10, partial(steps, "mcp_demo_echo", lambda n: {"text": f"{n}"})),
]


def prepare(root: Path, with_server: bool) -> tuple[Path, Path]:
    home, project = root / "home", root / "project"
    (home / ".openjiuwen").mkdir(parents=True)
    project.mkdir()
    settings = {"mode": "auto", "allow": ["mcp_demo_echo"], "maxIterations": 1000,
                "contextWindow": 10_000_000}
    (home / ".openjiuwen/settings.json").write_text(json.dumps(settings))
    if with_server:
        server = {"command": sys.executable, "args": [str(SERVER), "stdio", str(root)]}
        (home / ".openjiuwen/mcp.json").write_text(json.dumps({"mcpServers": {"demo": server}}))
    for name in range(100):
        (project / f"f{name}").write_text("".join(f"line {n} of f{name}\n" for n in range(300)))
    return home, project


def measure(interface: Interface, replies: list[Reply]) -> float:
    failures = []

    def script(request: Request, turn: int) -> Reply:
        last = request.body.pop("messages")[-1]
        if last["role"] == "tool" and last["content"].startswith(("Error", "Not run")):
            failures.append(last["content"])
        return replies[turn] if turn < len(replies) else Reply(END + "\n")

    uses_server = any(name.startswith("mcp") for reply in replies for name, _ in reply.calls)
    with tempfile.TemporaryDirectory() as root, Model(script) as model:
        ended = interface(*prepare(Path(root), uses_server), model)
    assert not failures, failures
    return (ended - model.requests[0].answered) * 1000


def realistic(tree: Path) -> None:
    """Three replies, each with two searches of the whole tree and then two reads."""
    connections, streaming = set(), [0.0]

    def slowly(reply: Reply, turn: int) -> Iterator[bytes]:
        began = time.perf_counter()
        for number, event in enumerate(chat_events(reply, turn, 10)):
            due = began + FIRST_TOKEN_SECONDS + number / TOKENS_A_SECOND
            time.sleep(max(0, due - time.perf_counter()))
            yield event
        streaming[0] += time.perf_counter() - began

    def script(_: Request, turn: int) -> Reply:
        # Each connection has a thread of its own.
        connections.add(threading.get_native_id())
        calls: list[tuple[str, Json]] = [
            *(("grep", {"pattern": f"no_such_name_{turn}_{n}"}) for n in range(2)),
            *(("read_file", {"file_path": "README", "offset": 1 + turn, "limit": 5 + n})
              for n in range(2)),
        ]
        reply = Reply("Let me look. ", calls) if turn < 3 else Reply(END)
        reply.piece = CHARACTERS_A_TOKEN
        return Reply(raw=slowly(reply, turn))

    with tempfile.TemporaryDirectory() as home, Model(script) as model:
        began = time.perf_counter()
        whole = run([], Path(home), tree, model) - began
    waits = (whole - streaming[0]) * 1000
    print(f"\nWith real delays: {whole:.2f} s, of which the model took {streaming[0]:.2f} s and "
          f"the agent {waits:.0f} ms. {len(model.requests)} requests went over "
          f"{len(connections)} connection(s).")


def main() -> None:
    print(f"| Work, ms | {' | '.join(INTERFACES)} |\n|---|{'--:|' * len(INTERFACES)}")
    for name, usual, replies in WORK:
        cells = [" / ".join(f"{median(measure(one, replies(size)) for _ in range(RUNS)):.0f}"
                            for size in (usual, usual * 10)) for one in INTERFACES.values()]
        print(f"| {name.format(f'{usual:,}')} | {' | '.join(cells)} |", flush=True)
    if len(sys.argv) > 1:
        realistic(Path(sys.argv[1]))


if __name__ == "__main__":
    main()

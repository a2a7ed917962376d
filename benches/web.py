#!/usr/bin/env python3
"""Times `agent web`: its start, its memory, and many conversations that stream at once.

Linux only. Run from the project's root:  benches/web.py [CONVERSATIONS]
"""

from __future__ import annotations

import json
import multiprocessing
import re
import resource
import selectors
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

from model import Model, Reply, chunk
from service import Service, Socket

RATE, SECONDS = 50, 10
DELTAS = RATE * SECONDS
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
STAMP = re.compile(rb"<(\d+) (\d+) (\d+)>")


def stream_to_all(listener: socket.socket, count: int) -> None:
    """The model. Each delta says whose it is, which it is, and when it was sent."""
    streams: list[tuple[socket.socket, bytes]] = []
    while len(streams) < count:
        connection, request = listener.accept()[0], b""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not (request.startswith(b"GET") or request.endswith(b"}")):
            request += connection.recv(1 << 16)
        if name := re.search(rb"I am (\d+)", request):
            connection.sendall(HEAD)
            streams.append((connection, name[1]))
        else:
            connection.close()
    delta, began = chunk({"content": "<%s %d %d>"}), time.monotonic() + 0.5
    for number in range(DELTAS):
        for place, (connection, whose) in enumerate(streams):
            if (early := began + (number + place / count) / RATE - time.monotonic()) > 0:
                time.sleep(early)
            connection.sendall(delta % (whose, number, time.monotonic_ns()))
    for connection, _ in streams:
        connection.sendall(chunk({}, "stop") + b"data: [DONE]\n\n")
        connection.close()


def delays(sockets: list[Socket]) -> list[float]:
    """In milliseconds. Stops if any delta is lost, out of order or another conversation's."""
    selector, expected = selectors.DefaultSelector(), [0] * len(sockets)
    found: list[float] = []
    for name, client in enumerate(sockets):
        selector.register(client.connection, selectors.EVENT_READ, name)
    while len(found) < DELTAS * len(sockets):
        if not (ready := selector.select(30)):
            raise SystemExit(f"only {len(found)} deltas came")
        for key, _ in ready:
            for stamp in filter(None, map(STAMP.search, sockets[key.data].receive())):
                whose, number, sent = map(int, stamp.groups())
                if (whose, number) != (key.data, expected[key.data]):
                    raise SystemExit(f"conversation {key.data} got {stamp[0]!r}")
                expected[whose] += 1
                found.append((time.monotonic_ns() - sent) / 1e6)
    return found


def load(home: Path, project: Path, count: int) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=4 * count)
    model = multiprocessing.Process(target=stream_to_all, args=(listener, count), daemon=True)
    model.start()
    with Service(home, project, f"http://127.0.0.1:{listener.getsockname()[1]}/v1") as service:
        sockets = [Socket(service) for _ in range(count)]
        for name, client in enumerate(sockets):
            client.send(type="chat", message=f"I am {name}")
        found = delays(sockets)
        memory, cpu = service.megabytes("VmHWM"), service.cpu_seconds()
    median, high = statistics.median(found), statistics.quantiles(found, n=100)[-1]
    print(f"| {count} conversations at {RATE} deltas a second: model to client, median and 99% "
          f"| {median:.2f}, {high:.2f} ms | 10 ms |")
    print(f"| Their peak memory, and share of a core | {memory:.0f} MB, {cpu / SECONDS:.0%} "
          "| 150 MB |")


def start(home: Path, project: Path, model: Model) -> None:
    times = []
    for _ in range(25):
        began = time.perf_counter()
        with Service(home, project, model.url) as service:
            assert service.get("/api/health")["status"] == "ok"
            times.append((time.perf_counter() - began) * 1000)
    print(f"| Start to healthy | {statistics.median(times):.1f} ms | 20 ms |")
    with Service(home, project, model.url) as service:
        at_first, client = service.megabytes("VmRSS"), Socket(service)
        client.send(type="chat", message="go")
        client.until("done")
        later = service.megabytes("VmRSS")
    print(f"| Idle memory: at first, and after a turn | {at_first:.1f}, {later:.1f} MB | 20 MB |")


def listing(home: Path, project: Path, model: Model) -> None:
    folder = home / ".openjiuwen/sessions"
    header = json.loads(next(folder.iterdir()).read_text().splitlines()[0])
    message = {"message": {"user": {"text": "some words " * 50}}}
    for number in range(5000):
        lines = [header, *[message] * 40]
        (folder / f"{number:012}.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))
    with Service(home, project, model.url) as service:
        times = []
        for query in ("limit=50", "", "", "q=nowhere"):
            began = time.perf_counter()
            service.get(f"/api/sessions?{query}")
            times.append(f"{(time.perf_counter() - began) * 1000:.0f}")
    print("| 5,000 conversations of 23 kB: list 50, list all, again, search "
          f"| {', '.join(times)} ms | |")


def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    print("| Figure | Value | Goal |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Model(lambda *_: Reply("ok")) as model:
        home, project = Path(folder, "home"), Path(folder, "project")
        home.mkdir()
        project.mkdir()
        start(home, project, model)
        load(home, project, int(sys.argv[1]) if len(sys.argv) > 1 else 200)
        listing(home, project, model)


if __name__ == "__main__":
    main()

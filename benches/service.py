"""A running `agent web`, and as much of a WebSocket client as the benchmarks need."""

from __future__ import annotations

import json
import os
import socket
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from model import Json

AGENT = Path(os.environ.get("AGENT", "target/release/agent")).resolve()
TOKEN = "a-token-for-benchmarks"


def environment(home: Path, model_url: str) -> dict[str, str]:
    return {"HOME": str(home), "PATH": os.environ["PATH"], "OPENJIUWEN_API_BASE": model_url,
            "OPENJIUWEN_MODEL": "m", "OPENJIUWEN_WEB_TOKEN": TOKEN}


class Service:
    def __init__(self, home: Path, project: Path, model_url: str) -> None:
        self.process = subprocess.Popen([AGENT, "web", "--port", "0"], cwd=project,
                                        env=environment(home, model_url),
                                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.process.stdout
        self.url = self.process.stdout.readline().decode().strip()
        self.port = int(self.url.rstrip("/").rsplit(":", 1)[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()

    def request(self, path: str, headers: str) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n{headers}"
                           f"Authorization: Bearer {TOKEN}\r\n\r\n".encode())
        return connection

    def get(self, path: str) -> Json:
        with self.request(path, "Connection: close\r\n") as connection:
            reply: Json = json.loads(connection.makefile("rb").read().split(b"\r\n\r\n", 1)[1])
        return reply

    def megabytes(self, field: str) -> float:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def cpu_seconds(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9


class Socket:
    def __init__(self, service: Service) -> None:
        self.connection = service.request("/ws", "Connection: Upgrade\r\nUpgrade: websocket\r\n"
                                          "Sec-WebSocket-Version: 13\r\n"
                                          "Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n")
        self.unread = b""
        while b"\r\n\r\n" not in self.unread:
            self.unread += self.connection.recv(4096)
        self.unread = self.unread.split(b"\r\n\r\n", 1)[1]

    def send(self, **frame: object) -> None:
        """The mask is zero, which leaves the text as it is."""
        text = json.dumps(frame).encode()
        self.connection.sendall(struct.pack("!BBQI", 0x81, 0xFF, len(text), 0) + text)

    def receive(self) -> Iterator[bytes]:
        """Waits for more bytes, and gives the frames that they complete."""
        more = self.connection.recv(1 << 20)
        if not more:
            raise ConnectionError("the server closed the connection")
        data, at = self.unread + more, 0
        while len(data) - at >= 2:
            size, start = data[at + 1], at + 2
            if size >= 126:
                start += 2 if size == 126 else 8
                size = int.from_bytes(data[at + 2:start])
            if start + size > len(data):
                break
            yield data[start:start + size]
            at = start + size
        self.unread = data[at:]

    def until(self, kind: str) -> Json:
        wanted = b'{"type":"%s"' % kind.encode()
        while True:
            if found := [frame for frame in self.receive() if frame.startswith(wanted)]:
                frame: Json = json.loads(found[0])
                return frame

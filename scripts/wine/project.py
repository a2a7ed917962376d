"""A project folder on Wine's drive C, in which agent.exe runs against a scripted model."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benches"))

from model import Json, Model, Reply  # noqa: E402

DRIVE_C = Path(os.environ["WINEPREFIX"]) / "drive_c"
PASSED_ON = ["PATH", "HOME", "WINEPREFIX", "WINEPATH", "WINEDEBUG", "WINEDLLOVERRIDES"]
Call = tuple[str, Json]


class Project:
    def __init__(self, files: dict[str, bytes] | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="My 项目 ", dir=DRIVE_C))
        self.on_windows = f"C:\\{self.folder.name}"
        self.environment = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        self.environment |= {"LANG": "C.UTF-8", "OPENJIUWEN_MODEL": "m", "OPENJIUWEN_API_KEY": "k"}
        for name, content in (files or {}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def start(self, *words: str) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return subprocess.Popen(["wine", os.environ["AGENT"], *words], cwd=self.folder,
                                env=self.environment, stdin=subprocess.DEVNULL, stdout=pipe,
                                stderr=pipe, encoding="utf-8")

    def agent(self, *words: str, code: int = 0) -> str:
        """Its output or, where it is meant to fail, its errors."""
        process = self.start(*words)
        try:
            output, errors = process.communicate(timeout=90)
        finally:
            process.kill()
        assert process.returncode == code, f"{words}: exit {process.returncode}\n{output}{errors}"
        return errors if code else output

    def call(self, calls: list[Call], *flags: str) -> list[str]:
        """What the model is told of each call. It makes one in each reply."""
        with scripted([*(Reply(calls=[call]) for call in calls), Reply("done")]) as model:
            self.agent("run", "--api-base", model.url, *flags, "go")
        messages = model.requests[-1].body["messages"]
        return [message["content"] for message in messages if message["role"] == "tool"]


def scripted(replies: list[Reply]) -> Model:
    return Model(lambda _, step: replies[step])

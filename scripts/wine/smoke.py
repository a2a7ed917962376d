"""What a Windows user does, each with what must come of it. scripts/wine.sh runs this."""

from __future__ import annotations

import fcntl
import json
import os
import re
import subprocess
import sys
import threading
import traceback
import urllib.request
from pathlib import Path

from project import DRIVE_C, Call, Project, scripted

# isort: split
from model import Model, Reply, Request


def read(path: str) -> Call:
    return "read_file", {"file_path": path}


def edit(path: str, old: str, new: str) -> Call:
    return "edit_file", {"file_path": path, "old_string": old, "new_string": new}


def write(path: str) -> Call:
    return "write_file", {"file_path": path, "content": "new\n"}


def shell(command: str, kind: str = "cmd", **more: object) -> Call:
    return "bash", {"command": command, "shell_type": kind, **more}


def check_formats() -> None:
    with scripted([Reply("你好")] * 3) as model:
        text, whole, stream = (Project().agent("run", "--api-base", model.url, "-f", form, "hi")
                               for form in ["text", "json", "stream-json"])
    assert text == "你好\n" and json.loads(whole)["result"] == "你好"
    assert json.loads(stream.splitlines()[-1])["payload"]["output"] == "你好"


def check_edits_and_undo() -> None:
    files = {"src/Crlf.txt": b"one\r\ntwo\r\n", "gbk.txt": "你好，世界\r\n".encode("gbk"),
             "fixed.txt": b"a\n"}
    project = Project(files)
    (project.folder / "fixed.txt").chmod(0o444)
    told = project.call([
        read("fixed.txt"), edit("fixed.txt", "a", "b"),
        read("src\\Crlf.txt"), edit("SRC/crlf.TXT", "two", "2\n3"),
        read(f"/c/{project.folder.name}/gbk.txt"), edit("gbk.txt", "世界", "中国"),
        write(project.on_windows.upper() + "\\SRC\\new.txt"), write("long name/" * 30 + "a"),
        write(".mcp.json::$DATA")])
    assert "read-only" in told[1] and "invalid filename" in told[-1], told
    assert project.read("long name/" * 30 + "a") == b"new\n"
    assert project.read("src/Crlf.txt") == b"one\r\n2\r\n3\r\n"
    assert project.read("gbk.txt") == "你好，中国\r\n".encode("gbk")
    assert "b/src/new.txt\nnew file mode 100644" in project.agent("diff")
    project.agent("undo")
    assert {name: project.read(name) for name in files} == files
    assert not (project.folder / "src/new.txt").exists()


def check_search() -> None:
    project = Project({"src/a.txt": b"one\r\n", "b.txt": b"one\r\n"})
    told = project.call([("glob", {"pattern": f"{project.on_windows}\\src\\*.txt"}),
                         ("grep", {"pattern": "one$", "glob": "src\\*.txt"})])
    assert told == ["src/a.txt", "src/a.txt:1:one\n"], told


def check_deny_rules() -> None:
    deep = "secret/" + "long name/" * 30 + "key"
    project = Project({"secret/key": b"x", deep: b"x", "open": b"x"})
    for rule in [f"{project.on_windows}\\secret", ".\\secret\\*", "SECRET"]:
        told = project.call([read("secret/key"), read(f"\\\\?\\{project.on_windows}\\secret\\key"),
                             read(deep.upper()), read("open")], "--deny", f"read_file({rule})")
        assert ["denies it" in it for it in told] == [True, True, True, False], (rule, told)
    told = project.call([write("LOCKED\\a"), write("a.PEM"), write("b.pem.")],
                        "--deny", "edit_file(locked/**)", "--deny", "edit_file(*.pem)")
    assert ["denies it" in it for it in told] == [True] * 3, told


def check_cmd_and_jobs() -> None:
    told = Project({"a b.txt": "café\r\n".encode("cp437")}).call([
        shell('type "a b.txt"'), shell("exit 7"), shell("ping -n 601 127.0.0.1", timeout=1),
        shell("ping -n 601 127.0.0.1", run_in_background=True),
        ("jobs", {"action": "read", "id": 1})], "--mode", "full")
    assert told[:2] == ["café\n[exit code 0]", "[exit code 7]"], told
    assert "Timed out" in told[2] and "[running]" in told[4], told
    assert "ping -n 601" not in subprocess.check_output(["ps", "-eo", "args"], text=True)


def check_git_bash() -> None:
    """With builtins only, since this Bash cannot fork under Wine."""
    project = Project({"Git/cmd/git.exe": b""})
    (project.folder / "Git/bin").symlink_to(Path(os.environ["MSYS_BASH"]).parent)
    project.environment["WINEPATH"] = f"{project.on_windows}\\Git\\cmd"
    commands = [r"""echo 'a\\b' "你 好" >short""", f": {'a' * 20_000}; echo end >long"]
    project.call([shell(command, "auto") for command in commands], "--mode", "full")
    assert project.read("short").decode() == "a\\\\b 你 好\n" and project.read("long") == b"end\n"


def check_powershell_is_not_judged_as_bash() -> None:
    told = Project().call([shell(r"echo \; rm x", "auto")], "--allow", "bash(echo *)")
    assert told[0].startswith("Refused"), told


def check_conversations_in_files() -> None:
    use_from_two_processes(Project())


def check_conversations_in_sqlite() -> None:
    project = Project()
    project.environment["OPENJIUWEN_DATABASE_URL"] = f"sqlite:///{project.on_windows}\\jobs.db"
    use_from_two_processes(project)
    assert project.read("jobs.db").startswith(b"SQLite")


def use_from_two_processes(project: Project) -> None:
    is_held, may_end = threading.Event(), threading.Event()

    def answer(request: Request, step: int) -> Reply:
        if step == 1:
            is_held.set()
            may_end.wait(60)
        return Reply(f"{len(request.body['messages'])} messages")

    with Model(answer) as model:
        run = ["run", "--api-base", model.url]
        project.agent(*run, "first")
        holder = project.start(*run, "-c", "second")
        try:
            assert is_held.wait(60)
            assert "open in another process" in project.agent(*run, "-c", "third", code=1)
            saved = project.agent("sessions", "list", "--here").split()[0]
            assert "second" in project.agent("sessions", "show", saved)
            # Wine lets anyone read locked bytes. Windows does not, so none may be locked.
            if "OPENJIUWEN_DATABASE_URL" not in project.environment:
                [journal] = DRIVE_C.glob(f"users/*/.openjiuwen/sessions/{saved}.jsonl")
                with journal.open() as file:
                    fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, journal.stat().st_size)
        finally:
            may_end.set()
        assert holder.communicate(timeout=60)[0] == "4 messages\n"


def check_trust() -> None:
    project = Project({".openjiuwen/settings.json": b'{"model": "theirs"}'})
    del project.environment["OPENJIUWEN_MODEL"]
    with scripted([Reply("done")] * 2) as model:
        project.agent("run", "--api-base", model.url, "hi")
        project.agent("trust")
        project.agent("run", "--api-base", model.url, "hi")
    assert [it.body["model"] == "theirs" for it in model.requests] == [False, True]


def check_web_health() -> None:
    server = Project().start("web", "--port", "0")
    try:
        assert server.stdout
        found = next(filter(None, (re.search(r"http://[\d.:]+", line) for line in server.stdout)))
        with urllib.request.urlopen(f"{found[0]}/api/health", timeout=30) as response:
            assert json.load(response)["status"] == "ok"
    finally:
        server.kill()


def main() -> int:
    names = sys.argv[1:] or [name[6:] for name in globals() if name.startswith("check_")]
    failed = 0
    for name in names:
        try:
            globals()[f"check_{name}"]()
            print(f"ok      {name}", flush=True)
        except Exception:
            failed += 1
            print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())

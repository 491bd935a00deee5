"""The real sandboxes of Codex and Claude Code, around a machine's commands."""

import contextlib
import copy
import json
import os
import shutil
import tempfile
from pathlib import Path

from tests.support.homes import Machines
from tests.support.peers import program


def codex(home, workspace):
    (home.folder / ".codex").mkdir(exist_ok=True)
    return [program("node"), program("codex"), "sandbox", "-P", ":workspace", "--"], {}


def claude(home, workspace):
    """As in Claude Code, /tmp is read-only, and TMPDIR is not what it is outside."""
    temporary = Path(home.env["CLAUDE_CODE_TMPDIR"], f"claude-{os.getuid()}")
    temporary.mkdir(parents=True, exist_ok=True)
    rules = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"allowWrite": [str(workspace), str(temporary)]}
        | {"denyRead": [], "denyWrite": []},
    }
    (settings := home.folder / "sandbox.json").write_text(json.dumps(rules))
    prefix = [program("node"), program("srt"), "--settings", str(settings), "--"]
    return prefix, {"CLAUDE_CODE_TMPDIR": str(temporary)}


def inside(home, sandbox):
    """The same machine, with each command in the sandbox. Its folder is the workspace."""
    boxed = copy.copy(home)
    boxed.folder = home.folder / "work"
    boxed.folder.mkdir(exist_ok=True)
    boxed.prefix, env = sandbox(home, boxed.folder)
    boxed.env = home.env | env
    return boxed


@contextlib.contextmanager
def machines_apart():
    """Their homes are not under /tmp, which Codex's sandbox can write."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Machines(folder) as machines:

        def machine(name):
            return machines(name, CLAUDE_CODE_TMPDIR=f"{folder}/{name}/tmp")

        machine.homes = machines.homes
        try:
            yield machine
        finally:
            for home in machines.homes:
                for spare in spare_folders(home, *home.home.glob("rooms/*.md")):
                    shutil.rmtree(spare)


def spare_folders(home, *chats):
    code = (
        "import sys; from tailroom.state import sandbox\n"
        "for chat in sys.argv[1:]: print(*sandbox.folders(chat), sep='\\n')"
    )
    printed = home.run("-c", code, *chats, program="python").stdout if chats else ""
    return [Path(line) for line in printed.split("\n") if line]

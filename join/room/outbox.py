"""Posting to a chat that a sandbox cannot write, such as a mirror in the home.

The command leaves a name and a text in its spare folder. The background process writes the message
itself, and only for an agent's seat: any sandbox on this machine can leave such a file.
"""

from __future__ import annotations

import os
import time

from tailroom.chat import grammar
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.state import home, migrations, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.state.permissions import Permissions

_SUFFIX = ".say"
# Seconds for which a command waits on a process that is running.
PATIENCE = 15.0
# JSON takes up to six bytes for one.
_MAX_FILE = 7 * grammar.MAX_LINE


def hand_in(permissions: Permissions, name: str, text: str) -> bool:
    """Returns once the message is in the chat, or false at once if no process is running."""
    chat = permissions.chat
    if not permissions.has_agent_seat(name):
        raise TailroomError(
            f"this sandbox cannot write {chat}; use tailroom's `say` tool, or {sandbox.ASK}",
            "sandbox",
        )
    path = os.path.join(sandbox.own_folder(chat), f"{time.time_ns()}.{os.urandom(4).hex()}")
    sandbox.save(path := path + _SUFFIX, {"name": name, "text": text}, migrations.HANDED_IN)
    give_up, pause = time.monotonic() + PATIENCE, 0.0002
    while os.path.exists(path) and control.is_running(permissions.record):
        if time.monotonic() > give_up:
            home.remove(path)
            raise TailroomError(
                f"not posted: the background process did not take the message from "
                f"{os.path.dirname(path)}; use tailroom's `say` tool, or {sandbox.ASK}",
                "sandbox",
            )
        time.sleep(pause := min(pause * 1.2, 0.02))
    return not os.path.exists(path)


def waiting(chat: str) -> list[str]:
    """The files, oldest first."""
    return sandbox.entries(chat, _SUFFIX)


def read(path: str, permissions: Permissions) -> tuple[str, str]:
    """The name and the text. Raises unless they may be posted."""
    stored: dict[str, object] = sandbox.load(path, migrations.HANDED_IN, _MAX_FILE)
    name, text = stored.get("name"), stored.get("text")
    if not isinstance(name, str) or not isinstance(text, str):
        raise TailroomError("it is not a message", "bad_request")
    permissions.check_may_post(permissions.name(name or "?"))
    if not permissions.has_agent_seat(name):
        raise TailroomError(f"{name} is not an agent's seat on this machine", "not_your_name")
    return name, text

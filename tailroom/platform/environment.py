"""Variables: secrets, which stay off the command line, and the gates of other tools."""

import os

from tailroom.errors import TailroomError

NAME_GATE = "TREEBIRD_CHAT_APPROVE_HOOK"
ALLOW_GATE = "TREEBIRD_CHAT_REQUIRE_ENVOAK"


def secret(name: str) -> str:
    """The variable `name`, or else the content of the file that `name`_FILE names."""
    path = os.environ.get(f"{name}_FILE")
    if os.environ.get(name) or not path:
        return os.environ.get(name, "").strip()
    with open(path, errors="replace") as file:
        return file.read().strip()


def required(name: str, by: str) -> str:
    if found := secret(name):
        return found
    raise TailroomError(f"{by} needs a secret; set {name}, or {name}_FILE to a file", "usage")


def refuse_gate(name: str) -> None:
    """Whoever set one of treebird-chat's gates counts on a check that tailroom does not make."""
    if os.environ.get(name, "") not in ("", "0"):
        raise TailroomError(
            f"{name} is set, but tailroom has no such gate; say who may take part with "
            "`tailroom allow` and `tailroom deny`, and unset it",
            "usage",
        )

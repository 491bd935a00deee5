"""What Tab can put in place of the word before the cursor."""

import os
import re

from tailroom import names
from tailroom.join.tui import files
from tailroom.join.tui.commands import COMMANDS
from tailroom.join.tui.overview import Overview

_HINT = "Enter sends · Ctrl-J adds a line · Tab completes · /help"


def last_word(typed: str) -> str:
    """A blank after a backslash is part of it, as in a path."""
    return re.split(r"(?<!\\) |\n", typed)[-1]


def complete(typed: str, room: Overview) -> list[str]:
    word = last_word(typed)
    before = typed.removesuffix(word).replace("\n", " ").removesuffix(" ")
    if before.partition(" ")[0] in ("/attach", "/claim", "/release"):
        return files.completions(word)
    members = [member.name for member in room.members]
    subs = [sub["id"] for sub in room.subs]
    if word.startswith("@"):
        ats = word[: len(word) - len(word.lstrip("@"))]
        allowed = [member.name for member in room.members if member.allowed]
        options = [ats + name for name in (*allowed, names.EVERYONE)]
    elif word.startswith("[["):
        options = [f"[[sub:{sub}]]" for sub in subs]
    elif word.startswith("/") and not before:
        options = [f"/{command}" for command in COMMANDS]
    else:
        arguments = {"/allow": members, "/deny": members, "/invite": members, "/open": subs}
        options = arguments.get(before, [])
    return [option for option in options if option.lower().startswith(word.lower())]


def hint(options: list[str], has_mentions: bool) -> str:
    """The row below the message box."""
    if not options:
        return f"Ctrl-N goes to the next mention · {_HINT}" if has_mentions else _HINT
    said = "Tab: " + "  ".join(map(_short, options))
    if len(options) == 1 and (command := COMMANDS.get(options[0].removeprefix("/"))):
        said += f" {command.argument}".rstrip() + f" · {command.summary}"
    return said


def _short(option: str) -> str:
    """A path without its folder."""
    is_path = "/" in option[1:]
    return os.path.basename(option.rstrip("/")) + "/" * option.endswith("/") if is_path else option

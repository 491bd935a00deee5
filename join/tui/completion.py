"""What Tab can put in place of the word before the cursor."""

import re

from tailroom import names
from tailroom.join.tui import files
from tailroom.join.tui.commands import COMMANDS
from tailroom.join.tui.overview import Overview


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

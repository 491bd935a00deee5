"""What Tab can put in place of the word before the cursor."""

from tailroom import names
from tailroom.join.tui.commands import COMMANDS
from tailroom.join.tui.overview import Overview


def complete(typed: str, room: Overview) -> list[str]:
    before, _, word = typed.replace("\n", " ").rpartition(" ")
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

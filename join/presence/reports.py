"""The presence of the names that read a chat on this machine."""

from __future__ import annotations

import os

from tailroom import chatfile, names
from tailroom.join.presence import listening, local
from tailroom.join.reading import cursor
from tailroom.join.waking import guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tailroom.chat.messages import Message
    from tailroom.chatfile import ChatFile
    from tailroom.standing import Standing


def machine() -> str:
    return os.uname().nodename.partition(".")[0]


def key_of(message: Message) -> str:
    """Names a message in any mirror. Offsets differ between them."""
    return format(chatfile.line_key(message.lines[0]), "x")


def readers(chat: str) -> set[str]:
    folder = cursor.folder(chat)
    entries = os.listdir(folder) if os.path.isdir(folder) else []
    return {each.partition(".")[0] for each in entries if each.endswith((".json", ".agent"))}


def gather(standing: Standing, file: ChatFile) -> dict[str, dict[str, Any]]:
    """By folded name. `offset` and `problem` make sense only here."""
    chat, found = standing.chat, {}
    listeners = listening.listeners(chat)
    for name in sorted(readers(chat) | listeners):
        facts = local.facts(chat, name)
        report = facts | {
            "machine": machine(),
            "listening": name in listeners,
            "paused": guard.holds_back(standing, name),
            "failing": bool(facts.get("problem")),
        }
        mark = cursor.Cursor(chat, name).mark
        if mark and cursor.mark_holds(file, mark):
            report["offset"] = mark["offset"]
            crossing = [
                message
                for message in file.last_messages(3, mark["offset"])
                if message.author != names.NOTICE_AUTHOR
            ]
            report["read"] = key_of(crossing[-1]) if crossing else ""
        found[names.fold(name)] = report
    return found

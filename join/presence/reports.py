"""The presence of the names that read a chat on this machine."""

from __future__ import annotations

import re

from tailroom import names
from tailroom.files.chatfile import ChatFile
from tailroom.join.agents.hooks import loop_guard
from tailroom.join.inbox import cursor
from tailroom.join.presence import listening, local
from tailroom.join.presence.outline import Outline
from tailroom.platform import system
from tailroom.state.permissions import Permissions

# The messages before a cursor, among which is one that other mirrors have too.
_LAST = 3


def gather(
    permissions: Permissions, file: ChatFile, outline: Outline | None = None
) -> dict[str, local.Report]:
    """By folded name. `offset`, `skipped` and `problem` make sense only here."""
    chat, found, outline = permissions.chat, {}, outline or Outline(_LAST)
    listeners = listening.listeners(chat)
    for name in sorted(cursor.readers(chat) | listeners):
        if not re.fullmatch(names.AUTHOR, name):
            continue
        facts = local.facts(chat, name)
        report = facts | {
            "machine": system.machine_name(),
            "listening": name in listeners,
            "paused": loop_guard.holds_back(permissions, name),
            "failing": bool(facts.get("problem")),
        }
        place = cursor.Cursor(chat, name)
        if (mark := place.mark) and cursor.mark_holds(file, mark):
            report["offset"] = mark["offset"]
            report["skipped"] = [min(each, mark["offset"]) for each in place.skipped]
            last = outline.above(file, mark["offset"])[-_LAST:]
            crossing = [each.key for each in last if each.author != names.NOTICE_AUTHOR]
            report["read"] = crossing[-1] if crossing else ""
        found[names.fold(name)] = report
    return found

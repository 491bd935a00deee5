"""A stitchpad roster as membership. Wake targets are never read: a peer may have written them."""

import re

from tailroom import names
from tailroom.files.chatfile import ChatFile

_HEAD = 32 << 10
_BLOCK = re.compile(r"^```roster[ \t\r]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_ROW = re.compile(rf"^[ \t]*@?({names.NAME})[ \t]*\|[ \t]*([\w.-]{{1,24}})", re.MULTILINE)


def listed(file: ChatFile) -> dict[str, str]:
    """Each name's adapter."""
    block = _BLOCK.search(file.read(0, _HEAD).decode("utf-8-sig", "replace"))
    rows = _ROW.findall(block[1]) if block else []
    return dict(row for row in rows if row != ("name", "adapter"))


def on_card(card: dict[str, object]) -> dict[str, str]:
    """A machine's roster as it told the others. A name that it has dropped has no adapter."""
    told = card.get("roster")
    return {
        name: adapter[:24]
        for name, adapter in (told.items() if isinstance(told, dict) else ())
        if isinstance(adapter, str) and re.fullmatch(names.NAME, name)
    }


def merged(own: dict[str, str], cards: dict[str, dict[str, object]]) -> dict[str, str]:
    """Mirrors only grow, so a dropped row stays in the other files, and must not count."""
    rosters = [own, *map(on_card, cards.values())]
    dropped = {name for roster in rosters for name, adapter in roster.items() if not adapter}
    return {
        name: adapter
        for roster in rosters
        for name, adapter in roster.items()
        if name not in dropped
    }

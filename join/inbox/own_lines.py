"""Where a reader's own message is known to be over, whatever the lines below it look like."""

from __future__ import annotations

import os
from bisect import bisect_right

from tailroom.chat import grammar
from tailroom.join.inbox import cursor
from tailroom.state import arrivals, home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tailroom.chat.messages import Line
    from tailroom.join.inbox.batch import Interest

_KEPT = 16


def _path(chat: str, name: str) -> str:
    return os.path.join(cursor.folder(chat), f"{name.lower()}.seams")


def _noted(chat: str, name: str) -> list[int]:
    offsets: list[int] = home.load_cache(_path(chat, name)).get("offsets", [])
    return offsets


def note(chat: str, name: str, offset: int) -> None:
    """An edit may move the text. The worst that follows is that the name reads its own lines."""
    if offset not in (noted := _noted(chat, name)):
        home.save(_path(chat, name), {"offsets": [*noted, offset][-_KEPT:]})


def detached(
    lines: Iterable[Line], chat: str, interest: Interest, passed: int, has_paused: bool
) -> Iterator[Line]:
    """The lines, of which none past a seam counts as the reader's own.

    The reader's last look ended at `passed`. `has_paused` says that the file then rested.
    """
    seams: list[int] | None = None
    for line in lines:
        if line.header and not line.opens and not line.inert and interest.is_own(line):
            # A later message's fence may seem to close one that the reader left open.
            if line.header.offset < passed and (has_paused or _is_quoted_header(line)):
                note(chat, interest.name, passed)
                seams, passed = None, 0
            if seams is None:
                seams = sorted([*_noted(chat, interest.name), *arrivals.starts(chat)])
            if bisect_right(seams, line.header.offset) < bisect_right(seams, line.start):
                line.attached = False
        yield line


def _is_quoted_header(line: Line) -> bool:
    return line.code and grammar.match_header(line.text.encode()) is not None

"""Where a reader's own message is known to be over, whatever the lines below it look like."""

from __future__ import annotations

import os
from bisect import bisect_right

from tailroom import arrivals, home
from tailroom.join.reading import cursor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tailroom.chat.messages import Line
    from tailroom.join.reading.batch import Interest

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
    lines: Iterable[Line], chat: str, interest: Interest, pause: int | None
) -> Iterator[Line]:
    """The lines, of which none past a seam counts as the reader's own.

    `pause` is where the file ended for a while, if it did.
    """
    seams: list[int] | None = None
    for line in lines:
        if line.header and not line.opens and not line.inert and interest.is_own(line):
            if pause is not None and line.header.offset < pause:
                note(chat, interest.name, pause)
                pause = None
            if seams is None:
                seams = sorted([*_noted(chat, interest.name), *arrivals.starts(chat)])
            if bisect_right(seams, line.header.offset) < bisect_right(seams, line.start):
                line.attached = False
        yield line

"""Printing a chat's lines, in colour on a terminal."""

from __future__ import annotations

import sys
import zlib

from tailroom import names
from tailroom.chat.messages import MENTION
from tailroom.chat.printable import printable
from tailroom.cli.output import wants_colour

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tailroom.chat.messages import Line

_AUTHOR_COLOURS = (36, 32, 35, 34, 33, 96, 92, 95, 94)


def print_lines(lines: Iterable[Line]) -> None:
    show = _coloured if wants_colour() else lambda line: printable(line.text)
    sys.stdout.writelines(f"{show(line)}\n" for line in lines)
    sys.stdout.flush()


def _coloured(line: Line) -> str:
    text, header = printable(line.text), line.header
    if line.inert or line.code:
        return f"\x1b[2m{text}\x1b[0m"
    head = ""
    if line.opens and header:
        colour = _AUTHOR_COLOURS[
            zlib.crc32(names.seat_of(header.author).encode()) % len(_AUTHOR_COLOURS)
        ]
        head, text = (
            f"\x1b[1;{colour}m{text[: len(header.prefix)]}\x1b[0m",
            text[len(header.prefix) :],
        )
    return head + (MENTION.sub("\x1b[1m\\g<0>\x1b[0m", text) if "@" in text else text)

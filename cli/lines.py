"""Printing a chat's lines, in colour on a terminal."""

from __future__ import annotations

import re
import sys
import zlib

from tailroom import names
from tailroom.chat import messages
from tailroom.chat.messages import MENTION
from tailroom.chat.printable import printable
from tailroom.cli.output import wants_colour

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Iterable

    from tailroom.chat.messages import Line, Message
    from tailroom.chat.previews import Spots
    from tailroom.join.api.room import Room

_AUTHOR_COLOURS = (36, 32, 35, 34, 33, 96, 92, 95, 94)


def print_lines(lines: Iterable[Line], above: Line | None = None) -> Line | None:
    """Prints them below the line `above`, and returns the one that the next will stand below."""
    in_colour = wants_colour()
    for label, line in messages.labelled(lines, above):
        if label:
            sys.stdout.write(
                ("\x1b[3m{}\x1b[0m\n" if in_colour else "{}\n").format(printable(label))
            )
        sys.stdout.write(f"{_coloured(line) if in_colour else printable(line.text)}\n")
        above = messages.nearest(line, above)
    sys.stdout.flush()
    return above


def add_whole(parser: ArgumentParser) -> None:
    parser.add_argument("--whole", action="store_true", help="print long messages in full")


def shortened(found: list[Message], args: Namespace, spots: Spots = lambda _: ()) -> list[Message]:
    from tailroom.chat import previews

    return found if args.whole else [previews.if_long(each, args.room, spots) for each in found]


def listed(message: Message, room: Room) -> dict[str, object]:
    """A message for `--json`."""
    stamp = message.time
    local = room.local_time(stamp or "")
    return (
        {"author": message.author, "time": stamp, "text": message.text, "raw": message.raw}
        | ({"local_time": local} if stamp and local != stamp else {})
        | message.marks
    )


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
    return head + (re.sub(MENTION, "\x1b[1m\\g<0>\x1b[0m", text) if "@" in text else text)

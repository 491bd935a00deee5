"""Printing for people and for programs."""

from __future__ import annotations

import os
import sys
import zlib

from tailroom import names
from tailroom.chat.messages import MENTION
from tailroom.text import printable, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterable, Sequence

    from tailroom.chat.messages import Line

_AUTHOR_COLOURS = (36, 32, 35, 34, 33, 96, 92, 95, 94)


def report(args: Namespace, result: object, text: str) -> None:
    if args.json:
        print(to_json(result))
    elif text:
        print(printable(text))


def warn(text: str) -> None:
    print(f"tailroom: warning: {printable(text)}", file=sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def wants_colour() -> bool:
    forced = bool(os.environ.get("FORCE_COLOR"))
    return forced or (sys.stdout.isatty() and not os.environ.get("NO_COLOR"))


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

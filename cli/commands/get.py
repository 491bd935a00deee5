"""`get`."""

from __future__ import annotations

import sys

from tailroom.chat.printable import printable
from tailroom.cli import arguments, output
from tailroom.cli.lines import listed
from tailroom.join.api import opening

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def get_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("id", metavar="ID", help="from a wake, or from `tailroom read --ids`")


def get(args: Namespace) -> None:
    room = opening.existing(args.room)
    message = room.get(args.id)
    output.report(args, {"id": message.id, **listed(message, room), "files": []}, "")
    if not args.json:
        # Into a pipe or a file it goes byte for byte, so that a pasted patch applies.
        text = printable(message.text) if sys.stdout.isatty() else message.text
        sys.stdout.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")

"""`move`."""

import os
from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.join.room import moving
from tailroom.state import room_record


def move_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("path", metavar="PATH", help="where its file is now, or is to be moved")
    parser.add_argument(
        "--merge", action="store_true", help="publish PATH, though it holds another text"
    )


def move(args: Namespace) -> None:
    old = moving.source(args.room)
    new = moving.target(old, args.path)
    moving.move(old, new, args.merge)
    room = record.label if (record := room_record.load(new)) else new
    if old != new and os.path.exists(old):
        output.warn(f"{old} is no longer part of the room; remove it, so that nobody writes there")
    output.report(args, {"room": room, "file": new}, f"The room's file is now {new}.")

"""`end`."""

from argparse import ArgumentParser, Namespace

from tailroom import records
from tailroom.cli import arguments, output
from tailroom.join import ending
from tailroom.standing import Standing


def end_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "--force", action="store_true", help="close a moderated room that is not settled"
    )
    arguments.add_json(parser)


def end(args: Namespace) -> None:
    standing = Standing(records.resolve(args.room))
    ending.end(standing, args.force)
    output.report(args, {"file": standing.chat, "ended": True}, "The room has ended.")

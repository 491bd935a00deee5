"""`end`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.join import finding
from tailroom.join.room import ending
from tailroom.state.permissions import Permissions


def end_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "--force", action="store_true", help="close a moderated room that is not settled"
    )


def end(args: Namespace) -> None:
    permissions = Permissions(finding.resolve(args.room))
    ending.end(permissions, args.force)
    output.report(args, {"file": permissions.chat, "ended": True}, "The room has ended.")

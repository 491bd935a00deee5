"""`forget`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.join.room import forgetting


def forget_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "id", nargs="?", type=arguments.count, metavar="ID", help="from `tailroom read --ids`"
    )
    parser.add_argument("--match", metavar="TEXT", help="forget each message that holds this text")


def forget(args: Namespace) -> None:
    if (args.id is None) == (not args.match):
        raise TailroomError(
            "give a message's ID, from `tailroom read --ids`, or --match TEXT", "usage"
        )
    record = arguments.mirrored(args.room)
    result = control.ask(requests.Forget(args.id, args.match), record)
    remain = forgetting.remaining_copies(record, result)
    text = (
        f"Forgot {result.lines} line(s). No mirror will restore or resend them.\n"
        "Treat the secret as leaked, and replace it. Copies may remain in:\n"
    )
    shown = {"lines": result.lines, "relay": result.relay, "remain": remain}
    output.report(args, shown, text + "\n".join(f"  - {each}" for each in remain))

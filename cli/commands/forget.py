"""`forget`."""

import os
from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import sync_tools
from tailroom.state import paths, sandbox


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
    remain = [f"{file}, until you delete the lines there" for file in result.files]
    for file in result.files:
        in_home = paths.history(file)
        for history in filter(os.path.isdir, [in_home, *sandbox.copies(file, in_home)]):
            remain.append(f"{history}, until you delete it; `tailroom log` makes it again")
    if record.is_guest:
        remain.append("the host's file")
    remain += [f"{name}'s file" for name in result.guests if name not in record.seats]
    if tool := sync_tools.managing(record.file):
        remain.append(f"what {tool} has copied, its old versions too")
    if record.options.folder:
        remain.append(f"spools in {record.options.folder}, until they are compacted")
    if result.relay is False:
        remain.append("the relay, until it is next reached")
    remain.append("backups, git history, and what agents have already read")
    text = (
        f"Forgot {result.lines} line(s). No mirror will restore or resend them.\n"
        "Treat the secret as leaked, and replace it. Copies may remain in:\n"
    )
    shown = {"lines": result.lines, "relay": result.relay, "remain": remain}
    output.report(args, shown, text + "\n".join(f"  - {each}" for each in remain))

"""`notify`."""

from argparse import ArgumentParser, Namespace

from tailroom.bridge.notify import choosing, sending
from tailroom.cli import arguments, output
from tailroom.errors import TailroomError
from tailroom.state import notify_files


def notify_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("switch", nargs="?", choices=("on", "off"), help="without it, show which")
    arguments.add_name(parser)
    parser.add_argument(
        "--url", action="append", default=[], help="a webhook, or an Apprise URL; may be repeated"
    )
    parser.add_argument("--exec", metavar="COMMAND", help="run it, with JSON on its stdin")


def notify(args: Namespace) -> None:
    record = arguments.mirrored(args.room)
    if args.switch == "on":
        choosing.turn_on(record, args.name, args.url, args.exec)
    elif args.url or args.exec is not None:
        raise TailroomError("--url and --exec go with `on`", "usage")
    elif args.switch:
        choosing.turn_off(record, args.name)
    targets = [(each.name, sending.label(each)) for each in notify_files.destinations(record)]
    result = {
        "file": record.file,
        "on": bool(targets),
        "name": targets[-1][0] if targets else None,
        "targets": [{"name": name, "to": to} for name, to in targets],
    }
    text = "\n".join(f"Mentions of {name} go to {to}" for name, to in targets)
    output.report(args, result, text or "Notifications are off.")

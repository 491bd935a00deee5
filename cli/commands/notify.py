"""`notify`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.platform import desktop
from tailroom.state.permissions import Permissions


def notify_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("switch", nargs="?", choices=("on", "off"), help="without it, show which")
    arguments.add_name(parser)


def notify(args: Namespace) -> None:
    record = arguments.mirrored(args.room)
    name = record.options.notify
    if args.switch:
        name = ""
        if args.switch == "on":
            name = Permissions(record.file).name(args.name, person=True)
            desktop.command("", "")  # Fails now if it cannot work later.
        control.ask(requests.Notify(name), record)
    text = f"Mentions of {name} show on this desktop." if name else "Notifications are off."
    output.report(args, {"file": record.file, "on": bool(name), "name": name or None}, text)

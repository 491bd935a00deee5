"""`topic`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.control import client as control
from tailroom.protocol import calls


def topic_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("--off", action="store_true", help="stop publishing it")


def topic(args: Namespace) -> None:
    record = arguments.mirrored(args.room)
    name = control.ask_relay(calls.PlainTopic(on=not args.off), record)
    text = f"{record.label} is not published as plain text."
    if name:
        text = (
            f"Whoever can use the broker can now read what is said in {record.label}:\n\n"
            f"    mosquitto_sub -h BROKER -t {name}"
        )
    output.report(args, {"room": record.label, "topic": name}, text)

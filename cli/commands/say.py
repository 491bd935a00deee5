"""`say`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.join.api import opening


def say_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_text(parser, "the message")
    parser.add_argument("--reply-to", metavar="ID", help="an id from `tailroom read --ids`")
    arguments.add_attach(parser)
    arguments.add_name(parser)


def say(args: Namespace) -> None:
    room = opening.existing(args.room, args.name, arguments.is_person())
    name = room.name
    receipt = room.say(arguments.text(args), args.reply_to, args.attach)
    receipt.warnings += arguments.left_out(args)
    output.warn(*receipt.warnings)
    result = {"file": room.file, "name": name, "warnings": receipt.warnings}
    output.report(args, {**result, "delivery": receipt.delivery}, receipt.summary)

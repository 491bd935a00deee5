"""`allow` and `deny`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.join import finding
from tailroom.join.room.membership import denial_text, set_allowed


def deny_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("name", metavar="NAME")


def allow_arguments(parser: ArgumentParser) -> None:
    deny_arguments(parser)
    parser.add_argument("--owner", metavar="NAME", help="also set the room's owner")


def allow(args: Namespace) -> None:
    _change(args, True, args.owner, f"{args.name} is allowed.")


def deny(args: Namespace) -> None:
    _change(args, False, None, denial_text(finding.resolve(args.room), args.name))


def _change(args: Namespace, allowed: bool, owner: str | None, text: str) -> None:
    chat = finding.resolve(args.room)
    if warning := set_allowed(chat, args.name, allowed, owner):
        output.warn(warning)
    output.warn_of_old_copies(chat)
    output.report(args, {"file": chat, "name": args.name, "allowed": allowed}, text)

"""`guard`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.join import finding
from tailroom.join.agents.hooks import loop_guard
from tailroom.join.presence.members import members
from tailroom.state.permissions import Permissions


def guard_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "--cap",
        type=arguments.count,
        metavar="N",
        help="automatic wakes of one agent with no person speaking in between; 0 for no cap "
        f"(default: {loop_guard.DEFAULT_CAP})",
    )


def guard(args: Namespace) -> None:
    chat = finding.resolve(args.room)
    if args.cap is not None:
        loop_guard.set_cap(Permissions(chat), args.cap)
    permissions = Permissions(chat)
    cap = loop_guard.cap(permissions) if args.cap is None else args.cap
    paused = [member.name for member in members(permissions) if member.paused]
    text = f"An agent's automatic wakes pause after {cap} with no person speaking in between."
    text = text if cap else "Automatic wakes have no cap in this room."
    text += f"\nPaused now: {', '.join(paused)}" if paused else ""
    output.report(args, {"file": chat, "cap": cap, "paused": paused}, text)

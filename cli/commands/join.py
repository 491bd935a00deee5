"""`join` and `leave`."""

import sys
from argparse import ArgumentParser, Namespace

import msgspec

from tailroom.cli import arguments, output
from tailroom.files import chatfile
from tailroom.join.agents.hooks.sessions import bind_shell
from tailroom.join.agents.instructions import how_to, how_to_chat
from tailroom.join.api.file_room import FileRoom
from tailroom.join.room import joining, leaving


def join_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("invite", metavar="INVITE", help="the word that the host sent; - for stdin")
    parser.add_argument(
        "--file", metavar="PATH", help="where the mirror goes (default: in the home)"
    )
    parser.add_argument("--merge", action="store_true", help="publish the text that --file holds")
    after = parser.add_mutually_exclusive_group()
    after.add_argument("--tail", action="store_true", help="then follow the room")
    after.add_argument("--tui", action="store_true", help="then open the terminal chat")
    arguments.add_folder(parser)


def join(args: Namespace) -> None:
    invite = sys.stdin.read() if args.invite == "-" else args.invite
    file = chatfile.new_path(args.file) if args.file else ""
    shown = False

    def show_progress(lines: int, total: int) -> None:
        nonlocal shown
        if shown := sys.stderr.isatty():
            done = f"{lines:,} of {total:,} lines"
            print(f"\rFetching the history: {done}", end="", file=sys.stderr, flush=True)

    result = joining.join(invite, file, args.merge, args.folder, show_progress)
    if shown:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    bind_shell(result.file, result.name)
    file, name = result.file, result.name
    text = f"Joined {result.room} as {name}. The room is this file:\n\n    {file}\n\n"
    text += how_to_chat(result.room, name) if result.human else how_to(file, name, result.read_only)
    output.report(args, msgspec.to_builtins(result), text)
    if args.tail:
        from tailroom.cli.commands.messages import follow

        follow(FileRoom(file))
    elif args.tui:
        from tailroom.cli.main import run

        run(["chat", file, "--as", name])


leave_arguments = arguments.add_room


def leave(args: Namespace) -> None:
    record = arguments.mirrored(args.room)
    told = leaving.leave(record)
    if record.is_guest and not told:
        output.warn(
            "the relay was not reached, so lines that were still pending are only in this file; "
            f"to send them, join again with --file {record.file} --merge"
        )
    output.warn_of_old_copies(record.file)
    result = {"room": record.label, "file": record.file, "relay_told": told}
    doing = "Left" if record.is_guest else "No longer serving"
    output.report(args, result, f"{doing} {record.label}. The file stays: {record.file}")

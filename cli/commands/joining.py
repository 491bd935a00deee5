"""`join` and `leave`."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace

from tailroom import control, records
from tailroom.cli import arguments, output
from tailroom.errors import TailroomError
from tailroom.join.briefing import how_to

# Seconds without a connection after which `join` stops waiting for the history.
_PATIENCE = 30.0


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
    arguments.add_json(parser)


def join(args: Namespace) -> None:
    invite = sys.stdin.read() if args.invite == "-" else args.invite
    file = os.path.realpath(os.path.expanduser(args.file)) if args.file else ""
    options = arguments.folder_option(args)
    # The background process may have started without these.
    environment = {
        key: value
        for key, value in os.environ.items()
        if key.lower().endswith("_proxy") or key == "TAILROOM_MQTT_PASSWORD"
    }
    control.start()
    result = control.call(
        "join", invite=invite, file=file, merge=args.merge, options=options, environment=environment
    )
    _await_history(result["file"])
    file, name = result["file"], result["name"]
    text = f"Joined {result['room']} as {name}. The room is this file:\n\n    {file}\n\n"
    output.report(args, result, text + how_to(file, name, result["read_only"]))
    if args.tail:
        from tailroom.cli.commands.talking import follow

        follow(file)
    elif args.tui:
        from tailroom.cli.main import run

        run(["chat", file, "--as", name])


def _await_history(file: str) -> None:
    last_good, shown = time.monotonic(), False
    while not (state := control.call("progress", file=file))["synced"]:
        if not state["problem"]:
            last_good = time.monotonic()
        elif time.monotonic() > last_good + _PATIENCE:
            raise TailroomError(
                f"joined, but the history has not reached {file}: {state['problem']}. "
                "The background process keeps trying; see `tailroom status`"
            )
        if state["total"] and sys.stderr.isatty():
            shown = True
            done = f"{state['lines']:,} of {state['total']:,} lines"
            print(f"\rFetching the history: {done}", end="", file=sys.stderr, flush=True)
    if shown:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def leave_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_json(parser)


def leave(args: Namespace) -> None:
    record = arguments.mirrored(args.room)
    if record.foreground and control.is_running(record):
        raise TailroomError(f"`tailroom bridge` serves {record.file}; stop that first")
    if record.parent:
        raise TailroomError(
            "a sub-room follows its parent; `tailroom close` it, or leave the parent"
        )
    told = False
    if record.foreground or os.path.exists(control.down_marker()):
        for each in records.survey()[0]:
            if record.file in (each.file, each.parent):
                records.delete(each.file)
    else:
        told = control.ask("leave", record)
    result = {"room": record.label, "file": record.file, "relay_told": told}
    doing = "Left" if record.is_guest else "No longer serving"
    output.report(args, result, f"{doing} {record.label}. The file stays: {record.file}")

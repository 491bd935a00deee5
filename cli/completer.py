"""Answers a shell's Tab, through argcomplete, from the commands' own parsers."""

import os
from argparse import Action, ArgumentParser
from collections.abc import Mapping

import argcomplete

from tailroom.chat.printable import printable
from tailroom.cli import arguments, catalog, corrwait
from tailroom.cli.commands import hook
from tailroom.cli.flags import Flags
from tailroom.join.agents.runtimes.base import RUNTIMES
from tailroom.state import room_record

_PATHS = {"FILE", "PATH", "DIR", "OPERAND", "ROOM"}


def answer() -> None:
    """Reads the line from the environment, and ends the process."""
    words = os.environ["COMP_LINE"].split()
    parser = ArgumentParser()
    if os.path.basename(words[0]) == "corrwait":
        parser.add_argument("room")
        _add_flags(parser, corrwait.FLAGS)
    else:
        parser.add_argument("--version", action="store_true")
        commands = parser.add_subparsers()
        for name, (_, summary) in catalog.COMMANDS.items():
            command = commands.add_parser(name, help=summary)
            if name == "hook":
                command.add_argument("event", choices=hook.EVENTS)
                _add_flags(command, hook.FLAGS)
            elif name in words[1:2]:
                arguments.add_all(command, name)
    finder = argcomplete.CompletionFinder()
    finder(parser, always_complete_options=False, default_completer=_Values())


def _add_flags(parser: ArgumentParser, flags: Flags) -> None:
    for name, (value, _) in flags.items():
        if value:
            parser.add_argument(f"--{name}", choices=RUNTIMES if value == "RUNTIME" else None)
        else:
            parser.add_argument(f"--{name}", action="store_true")


class _Values(argcomplete.completers.BaseCompleter):
    """Offers room ids where a room is expected, and file names once no id matches."""

    def __call__(self, *, prefix: str, action: Action, **_: object) -> Mapping[str, str]:
        kind = action.metavar or action.dest.upper()
        rooms = room_record.survey()[0] if kind == "ROOM" else []
        if found := [room for room in rooms if room.label.startswith(prefix)]:
            # A path may hold anything, and the shell prints it.
            return {room.label: " ".join(printable(room.file).split()) for room in found}
        return dict.fromkeys(argcomplete.FilesCompleter()(prefix) if kind in _PATHS else (), "")

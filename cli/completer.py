"""What may come next on a command line, read from the commands' own parsers."""

from __future__ import annotations

import argparse
import importlib
import os
import re
import shlex
from typing import NamedTuple

from tailroom.chat.printable import printable
from tailroom.cli.arguments import parser_for
from tailroom.cli.main import COMMANDS
from tailroom.state import room_record

_PATHS = {"FILE", "PATH", "DIR", "OPERAND", "ROOM"}
_CURSOR = "\0"


class Offer(NamedTuple):
    # Each with what it means.
    words: dict[str, str]
    files: bool = False
    # The `--flag=` that the word under the cursor starts with.
    flag: str = ""


def complete(line: str) -> Offer:
    """For the last word of `line`, which ends at the cursor."""
    try:
        program, *before, last = shlex.split(line + _CURSOR)
    except ValueError:
        return Offer({}, files=True)  # An open quote, which only a path needs.
    last = last.removesuffix(_CURSOR)
    flag, value = re.split(r"(?<==)", last, maxsplit=1) if re.match("--.*=", last) else ("", last)
    before += [flag.removesuffix("=")] if flag else []
    if os.path.basename(program) == "corrwait":
        from tailroom.cli import corrwait

        offer = _within(_from_usage(corrwait.USAGE), before, value)
        # Its FILE may be a room id too.
        offer.words.update(_rooms() if offer.files else {})
    elif not before:
        offer = Offer({name: summary for name, (_, summary) in COMMANDS.items()})
        offer.words.update({"--help": "", "--version": ""} if value else {})
    elif before[0] in COMMANDS:
        offer = _within(_parser(before[0]), before[1:], value)
    else:
        offer = Offer({})
    words = {word: meaning for word, meaning in offer.words.items() if word.startswith(value)}
    return Offer(words, offer.files, flag)


def _parser(name: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"tailroom.cli.commands.{COMMANDS[name][0]}")
    if hasattr(module, f"{name}_arguments"):
        return parser_for(name, module)
    return _from_usage(module.USAGE)


def _from_usage(usage: str) -> argparse.ArgumentParser:
    """A parser for a command that reads its own arguments, from its help text."""
    parser = argparse.ArgumentParser(conflict_handler="resolve")
    synopsis = usage.partition("\n")[0]
    listed = re.findall(r"^  ([a-z-]+)(?: (\S+))?  +(.*)", usage, re.MULTILINE)
    words = [word for word, _, _ in listed if not word.startswith("-")]
    for metavar in re.findall(r" ([A-Z]+)", synopsis.partition("[")[0]):
        parser.add_argument("word", metavar=metavar, choices=words or None)
    for flag, value, meaning in re.findall(r"\[(--[a-z-]+) ?([^\]]*)\]()", synopsis) + listed:
        if value:
            choices = value.split("|") if "|" in value else None
            parser.add_argument(flag, metavar=value, choices=choices, help=meaning)
        elif flag not in words:
            parser.add_argument(flag, action="store_true", help=meaning)
    return parser


def _within(parser: argparse.ArgumentParser, before: list[str], last: str) -> Offer:
    flags = {flag: action for action in parser._actions for flag in action.option_strings}
    places = [action for action in parser._actions if not action.option_strings]
    awaited: argparse.Action | None = None
    for word in before:
        if awaited:
            awaited = None
        elif word.startswith("-") and word != "-":
            awaited = flags[word] if word in flags and flags[word].nargs != 0 else None
        elif places and places[0].nargs not in ("*", "+"):
            del places[0]
    if awaited:
        return _values([awaited])
    if places and not last.startswith("-"):
        # An optional word may be left out, so what follows it may come here too.
        return _values(places[:2] if places[0].nargs == "?" else places[:1])
    return Offer(
        {flag: each.help or "" for flag, each in flags.items() if each.help != argparse.SUPPRESS}
    )


def _values(actions: list[argparse.Action]) -> Offer:
    kinds = {action.metavar or action.dest.upper() for action in actions}
    words = {str(choice): "" for action in actions for choice in action.choices or ()}
    return Offer(words | (_rooms() if "ROOM" in kinds else {}), files=not kinds.isdisjoint(_PATHS))


def _rooms() -> dict[str, str]:
    # A path may hold anything, and the shell prints it.
    return {room.label: " ".join(printable(room.file).split()) for room in room_record.survey()[0]}

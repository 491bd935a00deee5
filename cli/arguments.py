"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import os
import re
import sys

from tailroom.cli import catalog
from tailroom.platform import system
from tailroom.state import room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if any(action.metavar == "TEXT" and not action.option_strings for action in self._actions):
            message += " (put -- before text that starts with a dash)"
        status = self.get_default("usage_status") or 2
        self.exit(status, f"{self.format_usage()}{self.prog}: error: {message}\n")


def parser_for(name: str) -> argparse.ArgumentParser:
    summary = catalog.COMMANDS[name][1]
    parser = _Parser(
        f"tailroom {name}",
        description=f"{summary[:1].upper()}{summary[1:]}.",
        allow_abbrev=False,
        # With a width given, argparse does not import shutil.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
    )
    add_all(parser, name)
    return parser


def parse(name: str, argv: list[str]) -> argparse.Namespace:
    parser = parser_for(name)
    # Unless it has a usage, argparse formats one before every parse. A new parser's is the same.
    parser.usage = argparse.SUPPRESS
    vars(parser).update(
        format_usage=lambda: parser_for(name).format_usage(),
        format_help=lambda: parser_for(name).format_help(),
    )
    return parser.parse_intermixed_args(argv)


def add_all(parser: argparse.ArgumentParser, name: str) -> None:
    if add_own := getattr(catalog.module(name), f"{name}_arguments", None):
        add_own(parser)
    if name not in catalog.WITHOUT_REPORT:
        parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_room(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("room", metavar="ROOM", help="a room id, or the path of its file")


def add_text(parser: argparse.ArgumentParser, about: str) -> None:
    parser.add_argument(
        "text", nargs="*", metavar="TEXT", help=f"{about}; - or nothing reads stdin"
    )


def add_attach(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--attach", action="append", default=[], metavar="PATH", help="send a file; repeatable"
    )


def left_out(args: argparse.Namespace) -> list[str]:
    """Warnings of what a message was probably meant to carry. Call it after `text`."""
    said = ["stdin was not posted; for that, end the text with -"] * system.has_input()
    last = args.text[-1] if args.attach and args.text else ""
    if last not in args.attach and os.path.isfile(last):
        said.append(f"only the name {last} was posted; each file needs its own: --attach {last}")
    return said


def text(args: argparse.Namespace) -> str:
    # An agent's shell may leave stdin open for ever, so it is read only if there is nothing else.
    if (args.text or args.attach) and args.text[-1:] != ["-"]:
        return " ".join(args.text)
    from tailroom.chat import grammar

    data = sys.stdin.buffer.read(grammar.MAX_LINE + 1)
    if system.PIPES_IN_CODE_PAGES:
        from tailroom.chat import code_pages

        data = code_pages.to_utf8(data)
    piped = data.decode("utf-8-sig", "surrogateescape")
    # `echo` ends its one line. The ending of several lines, as of a diff, is part of them.
    if piped.endswith("\n") and piped.count("\n") == 1:
        piped = piped[:-1].removesuffix("\r")
    return "\n".join(filter(None, [" ".join(args.text[:-1]), piped]))


def add_count(parser: argparse.ArgumentParser, default: int, about: str) -> None:
    parser.add_argument("-n", type=count, default=default, help=f"{about} (default: {default})")


def add_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--as", dest="name", metavar="NAME", help="who you are")


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--folder", metavar="DIR", help="a shared folder, for when the relay is out of reach"
    )


def is_person() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout and sys.stdout.isatty())


def mirrored(room: str) -> room_record.Record:
    from tailroom.join import finding

    return room_record.mirrored(finding.resolve(room))


def duration(text: str) -> float:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smhdw]?)", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 30m, 24h or 7d")
    return float(found[1]) * _SECONDS[found[2]]


def count(text: str) -> int:
    if not re.fullmatch(r"#?\d{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text.removeprefix("#"))


def host_and_port(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[(.+)\]|([^:]*)):(\d{1,5})", text)
    if not found or int(found[3]) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:7475")
    return found[1] or found[2], int(found[3])

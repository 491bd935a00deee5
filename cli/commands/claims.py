"""`claim`, `release` and `claims`."""

import time
from argparse import ArgumentParser, Namespace

from tailroom.claims import REFUSED, USUAL_SECONDS, ClaimResult
from tailroom.cli import arguments, output
from tailroom.join.api import opening
from tailroom.join.api.room import Room
from tailroom.join.claims import wording


def claim_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file or a folder")
    parser.add_argument(
        "--for",
        dest="seconds",
        type=arguments.duration,
        default=USUAL_SECONDS,
        metavar="TIME",
        help=f"how long it holds (default: {USUAL_SECONDS // 60}m)",
    )
    arguments.add_name(parser)


def claim(args: Namespace) -> int:
    result = _room(args).claim(*args.paths, seconds=args.seconds)
    return _report(args, result, wording.of_claim(result))


def release_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("paths", nargs="*", default=[], metavar="PATH", help="default: all yours")
    arguments.add_name(parser)


def release(args: Namespace) -> int:
    result = _room(args).release(*args.paths)
    return _report(args, result, wording.of_release(result))


def claims_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_name(parser)


def claims(args: Namespace) -> None:
    room = _room(args)
    found = room.claims()
    for warning in room.claims_warnings():
        output.warn(warning)
    rows = [
        [each.path, each.holder, wording.left(each) + ("" if each.confirmed else ", unconfirmed")]
        for each in found
    ]
    text = output.table([["PATH", "HOLDER", "LEFT"], *rows]) if rows else wording.NO_CLAIMS
    output.report(args, {"claims": [each.to_json(time.time()) for each in found]}, text)


def _room(args: Namespace) -> Room:
    return opening.existing(args.room, args.name, arguments.is_person())


def _report(args: Namespace, result: ClaimResult, text: str) -> int:
    output.warn(*result.warnings)
    output.report(args, result.to_json(time.time()), text)
    return int(result.status == REFUSED)

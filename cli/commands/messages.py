"""`read` and `tail`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from tailroom.chat import grammar, messages
from tailroom.cli import arguments, output
from tailroom.cli.lines import add_whole, listed, print_lines, shortened
from tailroom.join.api import opening
from tailroom.join.api.room import Room


def read_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_count(parser, 20, "how many messages")
    add_whole(parser)
    parser.add_argument("--ids", action="store_true", help="show each message's id")
    parser.add_argument("--receipts", action="store_true", help="show who has been given each")
    parser.add_argument(
        "--after", type=arguments.count, metavar="ID", help="the messages after this one"
    )


def read(args: Namespace) -> None:
    room = opening.existing(args.room)
    if args.after is not None:
        _read_after(args, room)
        return
    link, found = _warn_if_behind(room), room.latest(args.n)
    if not (args.json or args.ids or args.receipts):
        print_lines(line for message in shortened(found, args) for line in message.lines)
        return
    room.numbered(found)
    records = [{"id": each.id, **listed(each, room)} for each in found]
    texts = [f"#{each.id} {messages.transcript([each])}" for each in shortened(found, args)]
    for at, given in enumerate(room.given_to(found) if args.receipts else ()):
        records[at]["given_to"] = given
        texts[at] += f"\n⟨given to {', '.join(given) or 'nobody yet'}⟩"
    result, text = {"file": room.file, "messages": records}, "\n".join(texts)
    output.report(args, result | ({"link": link} if link else {}), text)


def _warn_if_behind(room: Room) -> dict[str, str] | None:
    if link := room.link:
        output.warn(f"newer messages may be missing: {link['why']}")
    return link


def _read_after(args: Namespace, room: Room) -> None:
    found, has_more = room.page_after(args.after, args.n)
    next_after = found[-1]["id"] if found else args.after
    lines = [f"#{each['id']} {_raw(each, args)}" for each in found]
    if has_more:
        lines.append(f"(more follow: --after {next_after})")
    result = {"messages": found, "has_more": has_more, "next_after": next_after}
    output.report(args, result, "\n".join(lines))


def _raw(record: Mapping[str, object], args: Namespace) -> str:
    message = messages.of_raw(str(record["raw"]), None, grammar.of())
    message.id = str(record["id"])
    return messages.transcript(shortened([message], args))


def tail_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_count(parser, 20, "earlier messages to show")
    parser.add_argument("--from-start", action="store_true", help="show the whole history first")


def tail(args: Namespace) -> None:
    follow(opening.existing(args.room), None if args.from_start else args.n)


def follow(room: Room, earlier: int | None = 20) -> None:
    _warn_if_behind(room)
    above = None
    for lines in room.follow(earlier):
        above = print_lines(lines, above)

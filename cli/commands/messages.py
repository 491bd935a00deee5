"""`say`, `read` and `tail`."""

from __future__ import annotations

import sys

from tailroom.cli import arguments, output
from tailroom.cli.lines import print_lines
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.state import room_record
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def say_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("text", nargs="*", metavar="TEXT", help="the message (default: stdin)")
    parser.add_argument(
        "--reply-to", type=arguments.count, metavar="ID", help="an id from `tailroom read --ids`"
    )
    arguments.add_name(parser)
    arguments.add_json(parser)


def say(args: Namespace) -> None:
    from tailroom.chat.grammar import MAX_LINE
    from tailroom.join.room.posting import post

    permissions = Permissions(room_record.resolve(args.room))
    name = permissions.name(args.name, arguments.is_person())
    text = " ".join(args.text)
    if not args.text:
        text = sys.stdin.buffer.read(MAX_LINE + 1).decode("utf-8-sig", "surrogateescape")
    warnings = post(permissions, name, text, args.reply_to)
    for warning in warnings:
        output.warn(warning)
    output.report(args, {"file": permissions.chat, "name": name, "warnings": warnings}, "")


def read_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "-n", type=arguments.count, default=20, help="how many messages (default: 20)"
    )
    parser.add_argument("--ids", action="store_true", help="show each message's id on the relay")
    parser.add_argument(
        "--after", type=arguments.count, metavar="ID", help="the messages after this one"
    )
    arguments.add_json(parser)


def read(args: Namespace) -> None:
    chat = room_record.resolve(args.room)
    if args.after is not None:
        _read_after(args)
        return
    link = _link_trouble(chat)
    with ChatFile(chat) as file:
        found = file.last_messages(args.n)
    if not args.json and not args.ids:
        print_lines(line for message in found for line in message.lines)
        return
    from tailroom.join.room.message_ids import ids_for

    try:
        ids = ids_for(chat, found)
    except TailroomError:
        if args.ids:
            raise
        ids = [None] * len(found)
    listed = [
        {
            "id": n,
            "author": m.author,
            "time": m.header and m.header.stamp,
            "text": m.text,
            "raw": m.raw,
        }
        for n, m in zip(ids, found, strict=True)
    ]
    text = "\n".join(f"#{each['id'] or '-'} {each['raw']}" for each in listed)
    output.report(args, {"file": chat, "messages": listed} | ({"link": link} if link else {}), text)


def _link_trouble(chat: str) -> dict[str, str] | None:
    """Warns if the file may be behind its room."""
    try:
        link = Permissions(chat).link
    except TailroomError as error:
        link = {"why": str(error)}
    if link:
        output.warn(f"newer messages may be missing: {link['why']}")
    return link


def _read_after(args: Namespace) -> None:
    from tailroom.join.room.message_ids import page_after

    found, has_more = page_after(arguments.mirrored(args.room), args.after, args.n)
    next_after = found[-1]["id"] if found else args.after
    lines = [f"#{each['id']} {each['raw']}" for each in found]
    if has_more:
        lines.append(f"(more follow: --after {next_after})")
    result = {"messages": found, "has_more": has_more, "next_after": next_after}
    output.report(args, result, "\n".join(lines))


def tail_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "-n", type=arguments.count, default=20, help="earlier messages to show (default: 20)"
    )
    parser.add_argument("--from-start", action="store_true", help="show the whole history first")


def tail(args: Namespace) -> None:
    follow(room_record.resolve(args.room), None if args.from_start else args.n)


def follow(chat: str, earlier: int | None = 20) -> None:
    from tailroom.join.inbox.follow import Follower

    _link_trouble(chat)
    with ChatFile(chat) as file:
        end = 0 if earlier is None else file.line_start(file.size)
        shown = [
            line for message in file.last_messages(earlier or 0, end) for line in message.lines
        ]
        print_lines(shown)
        follower = Follower(chat, file, end, shown[-1].message_start if shown else None)
    for lines in follower.follow():
        print_lines(lines)

"""`say`, `read` and `tail`."""

from __future__ import annotations

import sys

from tailroom.chat import grammar, messages
from tailroom.cli import arguments, output
from tailroom.cli.lines import listed, print_lines
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.state import room_record
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def say_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "text", nargs="*", metavar="TEXT", help="the message; - or nothing reads stdin"
    )
    parser.add_argument(
        "--reply-to", type=arguments.count, metavar="ID", help="an id from `tailroom read --ids`"
    )
    arguments.add_name(parser)
    arguments.add_json(parser)


def say(args: Namespace) -> None:
    from tailroom.join.room.posting import post

    permissions = Permissions(room_record.resolve(args.room))
    name = permissions.name(args.name, arguments.is_person())
    text = " ".join(args.text)
    if not args.text or args.text[-1] == "-":
        text = "\n".join(filter(None, [" ".join(args.text[:-1]), _stdin()]))
    warnings = post(permissions, name, text, args.reply_to)
    for warning in warnings:
        output.warn(warning)
    output.report(args, {"file": permissions.chat, "name": name, "warnings": warnings}, "")


def _stdin() -> str:
    data = sys.stdin.buffer.read(grammar.MAX_LINE + 1)
    if b"\0" in data:
        raise TailroomError(
            "stdin is not UTF-8 text, and `say` has no --attach yet; post the file's path instead",
            "bad_request",
        )
    text = data.decode("utf-8-sig", "surrogateescape")
    # `echo` ends its one line. The ending of several lines, as of a diff, is part of them.
    is_one_line = text.endswith("\n") and text.count("\n") == 1
    return text[:-1].removesuffix("\r") if is_one_line else text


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
        file.observe()
        found, style = file.last_messages(args.n), file.style
    if not args.json and not args.ids:
        print_lines(line for message in found for line in message.lines)
        return
    from tailroom.join.room import message_ids

    if args.ids:
        message_ids.connected(chat)
    ids = message_ids.at_offsets(chat, [each.lines[0].message for each in found])
    pairs = list(zip(ids, found, strict=True))
    result = {"file": chat, "messages": [{"id": n, **listed(m, style)} for n, m in pairs]}
    text = "\n".join(f"#{n or '-'} {messages.transcript([m])}" for n, m in pairs)
    output.report(args, result | ({"link": link} if link else {}), text)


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
        file.observe()
        end = 0 if earlier is None else file.line_start(file.size)
        found = file.last_messages(earlier or 0, end)
        above = print_lines(line for message in found for line in message.lines)
        follower = Follower(chat, file, end)
    for lines in follower.follow():
        above = print_lines(lines, above)

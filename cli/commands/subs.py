"""`sub`, `subs` and `close`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.files import subroom_list
from tailroom.join import finding
from tailroom.join.subrooms import manage
from tailroom.platform import quoting
from tailroom.state import room_record
from tailroom.state.permissions import Permissions


def sub_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("topic", nargs="+", metavar="TOPIC", help="what it is about")
    arguments.add_name(parser)


def sub(args: Namespace) -> None:
    chat, name = _caller(args)
    entry, warnings = manage.open_sub(chat, name, " ".join(args.topic))
    file = quoting.quote(entry["file"])
    text = (
        f"The sub-room {entry['id']} is this file:\n\n    {entry['file']}\n\n"
        "Use it like any room. When it is settled, run:\n\n"
        f'    tailroom close {file} --as {name} "a summary"'
    )
    _report(args, entry, warnings, text)


subs_arguments = arguments.add_room


def subs(args: Namespace) -> None:
    entries = [_with_room(each) for each in manage.listed(finding.resolve(args.room))]
    columns = ("id", "status", "openedBy", "file")
    rows = [[str(each.get(column, "")) for column in columns] for each in entries]
    hint = f"No sub-rooms. Open one with: tailroom sub {quoting.quote(args.room)} TOPIC"
    output.report(args, {"subs": entries}, output.table(rows) or hint)


def close_arguments(parser: ArgumentParser) -> None:
    parser.usage = "tailroom close (SUB | ROOM TOPIC) [SUMMARY] [--as NAME] [--json]"
    parser.add_argument("room", metavar="SUB", help="a sub-room, or its parent and then its topic")
    parser.add_argument("words", nargs="*", metavar="SUMMARY", help="posted in the parent")
    arguments.add_name(parser)


def close(args: Namespace) -> None:
    chat, name = _caller(args)
    topic = args.words.pop(0) if args.words and not subroom_list.parent_of(chat) else None
    entry, warnings = manage.close_sub(chat, name, topic, " ".join(args.words))
    _report(args, entry, warnings, f"Closed {entry['id']}.")


def _caller(args: Namespace) -> tuple[str, str]:
    permissions = Permissions(finding.resolve(args.room))
    return permissions.chat, permissions.name(args.name, arguments.is_person())


def _with_room(entry: "subroom_list.Subroom") -> dict[str, object]:
    record = room_record.load(entry["file"])
    return {**entry, "room": record.label if record else entry["file"]}


def _report(args: Namespace, entry: "subroom_list.Subroom", warnings: list[str], text: str) -> None:
    output.warn(*warnings)
    output.report(args, _with_room(entry) | {"warnings": warnings}, text)

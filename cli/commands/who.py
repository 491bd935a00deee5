"""`who`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from tailroom import control, names, records
from tailroom.chatfile import ChatFile
from tailroom.cli import arguments, output
from tailroom.standing import Standing


def who_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_json(parser)


def who(args: Namespace) -> None:
    standing = Standing(records.resolve(args.room))
    members = _members(standing)
    rows = [[each["name"], each["role"], _state(each)] for each in members]
    output.report(args, {"file": standing.chat, "members": members}, output.table(rows))


def _members(standing: Standing) -> list[dict[str, Any]]:
    listed = {member["name"]: True for member in standing.members.values()}
    if standing.access:
        listed |= {standing.owner: True} | standing.access.verdicts()
    if not listed:
        with ChatFile(standing.chat) as file:
            listed = {each.author: True for each in file.last_messages(500) if each.author}
    connected = control.is_running(standing.record) and "down" not in standing.state
    found = {}
    for name, allowed in listed.items():
        known = standing.members.get(names.fold(name), {})
        is_owner = names.fold(name) == names.fold(standing.owner)
        found[names.fold(name)] = {
            "name": name,
            "role": "owner" if is_owner else "guest" if known.get("guest") else "member",
            "allowed": allowed if standing.access else known.get("allowed", True),
            "online": connected and known.get("online", False),
            "read_only": known.get("read_only", False),
        }
    return list(found.values())


def _state(member: dict[str, Any]) -> str:
    if not member["allowed"]:
        return "denied"
    state = ("online" if member["online"] else "offline") if member["role"] == "guest" else ""
    return f"{state}, read-only" if member["read_only"] else state

"""`who`."""

from argparse import Namespace

from tailroom.cli import arguments, output
from tailroom.join.api import opening
from tailroom.join.moderated.floor import Floor
from tailroom.join.presence.members import RECENT, MemberStatus
from tailroom.join.presence.summary import Summary

who_arguments = arguments.add_room


def who(args: Namespace) -> None:
    found = Summary(opening.existing(args.room))
    rows = [["NAME", "ROLE", "RUNTIME", "MACHINE", "STATE", "READ"], *map(_row, found.members)]
    text = output.table(rows) if found.members else "Nobody has spoken here yet."
    if found.floor:
        text += "\n\n" + output.table(_floor_rows(found.floor))
    output.report(args, found.to_json(), text)


def _row(member: MemberStatus) -> list[str]:
    cells = (member.name, member.role, member.runtime, member.machine, member.state, _read(member))
    return [" ".join((cell or "-").split()) for cell in cells]


def _read(member: MemberStatus) -> str:
    # The owner reads in a chat or a page, which move no cursor.
    is_person = member.role == "owner" and not member.listening and not member.runtime
    unread = None if is_person else member.unread
    if not unread:
        return "" if unread is None else "up to date"
    return f"{unread}{'+' if unread >= RECENT else ''} unread"


def _floor_rows(state: Floor) -> list[list[str]]:
    last = state.last_speaker
    floor = state.floor or (f"anyone but {last}" if last else state.moderator or "anyone")
    rows = [
        ["Moderator:", state.moderator or "the first agent to post"],
        ["Floor:", "nobody; the room is closed" if state.closed else floor],
        ["Gone quiet:", ", ".join(state.quiet) or "nobody"],
        ["Resolution:", state.resolution or "none yet"],
    ]
    if state.resolution is not None:
        rows.append(["Missing ack:", ", ".join(state.missing_acks) or "nobody"])
    return rows

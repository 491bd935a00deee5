"""The rooms and sub-rooms that a person has on this machine, and how they stand in each."""

import os
from collections.abc import Iterable

from tailroom import names
from tailroom.errors import TailroomError, explain
from tailroom.files import access_list, subroom_list
from tailroom.join.attention.position import Position
from tailroom.join.attention.standing import Standing
from tailroom.platform import mounts
from tailroom.state import home, positions, room_record, sandbox
from tailroom.state.permissions import Permissions


class RoomStanding:
    """`label` is what a command takes as ROOM, and `name` who the person is there."""

    def __init__(self, label: str, chat: str, name: str, standing: Standing) -> None:
        self.label, self.chat, self.name, self.standing = label, chat, name, standing

    @property
    def title(self) -> str:
        """A local chat's label is its path."""
        is_path = self.label == self.chat
        return os.path.splitext(os.path.basename(self.chat))[0] if is_path else self.label


def around(chat: str, name: str) -> list[RoomStanding]:
    """The room that a person has open as `name`, with its sub-rooms, and then their others."""
    near = survey(name, subroom_list.parent_of(chat) or chat)[0]
    return near + survey(None, but=[room.chat for room in near])[0]


def survey(
    name: str | None, chat: str | None = None, but: Iterable[str] = ()
) -> tuple[list[RoomStanding], list[str]]:
    """Every room, or one with its sub-rooms. Also returns why any could not be read."""
    if name:
        names.checked(name, instance=True)
    records, problems = ([], []) if chat else room_record.survey()
    waiting = [chat] if chat else _chats([record.file for record in records])
    found: dict[str, RoomStanding | None] = dict.fromkeys(but)
    while waiting:
        if (file := waiting.pop(0)) in found:
            continue
        found[file] = None
        try:
            mounts.check_answers(file)
            permissions = Permissions(file)
            if not (reader := reader_of(permissions, name, is_asked_for=file == chat)):
                continue
            label = permissions.record.label if permissions.record else file
            found[file] = RoomStanding(label, file, reader, Position(file, reader).look())
            subs = (each["file"] for each in subroom_list.load(file))
            waiting[:0] = filter(os.path.isfile, subs)
        except (TailroomError, OSError) as error:
            if file == chat:
                raise
            problems.append(explain(error))
    return list(filter(None, found.values())), problems


def mark_read(found: list[RoomStanding]) -> None:
    sandbox.refuse("marking messages read")
    for room in found:
        room.standing = Position(room.chat, room.name).clear()


def _chats(mirrored: list[str]) -> list[str]:
    """Also the local ones that `new` has made, or that a person has looked at."""
    folder = home.real_path(home.chats_folder())
    suffix = access_list.list_path("")
    lists = (name for name in home.entries(folder) if name.endswith(suffix))
    made = (os.path.join(folder, name.removesuffix(suffix)) for name in lists)
    return [*mirrored, *filter(os.path.isfile, made), *positions.local_chats(but=mirrored)]


def reader_of(permissions: Permissions, given: str | None, is_asked_for: bool) -> str | None:
    """None in a room that is not this person's."""
    seats = permissions.record.seats if permissions.record else ()
    people = (seat for seat in seats if not permissions.has_agent_seat(seat))
    try:
        return permissions.own_name(given or names.from_environment() or next(people, None))
    except TailroomError as error:
        if is_asked_for or error.code not in ("no_name", "revoked", "not_your_name"):
            raise
        return None

"""Ending a room for everyone."""

from tailroom.chat.grammar import CLOSED
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import access_list, chatfile
from tailroom.join.moderated.floor import Floor
from tailroom.join.moderated.reading import floor_of
from tailroom.state.permissions import Permissions


def end(permissions: Permissions, force: bool = False) -> None:
    record = permissions.record
    floor = floor_of(permissions.chat)
    # The relay refuses other guests below, and then nothing may have been written.
    may_end = not permissions.is_guest or any(
        permissions.may_end(name) and not permissions.is_read_only(name)
        for name in permissions.state.get("seats", ())
    )
    if floor and not floor.closed and may_end:
        if not force:
            _check_settled(floor)
        chatfile.append(permissions.chat, f"{CLOSED}\n".encode())
    if record and record.is_guest:
        control.ask(requests.EndAsGuest(), record)
    else:
        access_list.mark_ended(permissions.chat)
        control.revive(record)


def _check_settled(floor: Floor) -> None:
    if floor.resolution is None and floor.last_speaker:
        raise TailroomError(
            "this room has no resolution, so nobody could ack it; have the moderator post "
            "`resolved: ...`, or end it anyway with --force",
            "unsettled",
        )
    if floor.missing_acks:
        raise TailroomError(
            f"the resolution lacks an ack from {', '.join(floor.missing_acks)}; wait for it, "
            "or end the room anyway with --force",
            "unsettled",
        )

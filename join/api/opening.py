"""From a ROOM argument to the room."""

from __future__ import annotations

import os

from tailroom.join.api.file_room import FileRoom
from tailroom.join.api.room import Room
from tailroom.platform import environment


def open_room(room: str | os.PathLike[str], name: str | None = None) -> Room:
    """Opens a chat file or a room id, or joins by an invite, to speak and wait as `name`.

    While TAILROOM_TOKEN is set, an id means that token's room on its relay.
    """
    if not isinstance(room, str):
        return FileRoom(os.path.abspath(room), name)
    return joined(room, name) if is_invite(room) else existing(room, name)


def is_invite(room: str) -> bool:
    return room.strip().startswith("tr1_")


def joined(invite: str, name: str | None) -> FileRoom:
    from tailroom.join.room import joining

    seat = joining.join(invite)
    return FileRoom(seat.file, name or seat.name)


def existing(room: str, name: str | None = None, is_person: bool = False) -> Room:
    is_id = os.sep not in room and "." not in room
    if is_id and (token := environment.secret("TAILROOM_TOKEN")):
        from tailroom.join.api.relay_client import RelayClient
        from tailroom.join.api.relay_room import RelayRoom

        return RelayRoom(RelayClient.from_environment(token, room), name)
    return FileRoom(room, name, is_person)

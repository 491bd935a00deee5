"""Telling a room's members of its sub-rooms, through the room's settings."""

import copy
import time

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.files import subroom_list
from tailroom.relay.link.caller import Peer, operation
from tailroom.relay.link.room_calls import create_sub
from tailroom.relay.rooms.config import RoomConfig
from tailroom.state import room_record


@operation
async def announce_sub(
    peer: Peer, token: str, label: str, topic: str, by: str, closed: bool, room: str = ""
) -> None:
    """Lists a sub-room and makes it, or closes it. Any seat that may post can do either."""
    caller = await peer.registry.admit(token)
    if not caller.writers:
        raise TailroomError("a read-only seat cannot open or close a sub-room", "read_only")
    label, now = names.safe_label(label.lower()), room_record.timestamp(time.time())
    opener = by[:80] if caller.is_host else caller.writers[0]
    opened = {"topic": topic[: subroom_list.MAX_TOPIC], "by": opener, "opened": now}

    def enter(config: RoomConfig) -> None:
        listed = config.settings.setdefault("subs", {})
        if label not in listed and len(listed) >= subroom_list.MAX_LISTED:
            spare = next((key for key, each in listed.items() if "closed" in each), None)
            if spare is None:
                raise TailroomError(f"{len(listed)} sub-rooms are open; close one", "too_many")
            del listed[spare]
        listed.setdefault(label, opened)
        if closed:
            listed[label].setdefault("closed", now)

    # Made before it is listed, so that no member asks for it in vain, but only if it fits.
    enter(copy.deepcopy(caller.room.config))
    sub = await peer.registry.room(await create_sub(peer, token, label))
    await caller.room.amend(enter)
    if closed:
        await sub.amend(lambda config: setattr(config, "ended", True))

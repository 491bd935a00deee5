"""Telling a room's members of its sub-rooms, through the room's settings."""

import copy
import time

from tailroom import names, records, subs
from tailroom.errors import TailroomError
from tailroom.relay.charter import Charter
from tailroom.relay.ops import Peer, operation
from tailroom.relay.ops.rooms import create_sub


@operation
async def announce_sub(
    peer: Peer, token: str, label: str, topic: str, by: str, closed: bool, room: str = ""
) -> None:
    """Lists a sub-room and makes it, or closes it. Any seat that may post can do either."""
    caller = await peer.hub.admit(token)
    if not caller.writers:
        raise TailroomError("a read-only seat cannot open or close a sub-room", "read_only")
    label, now = names.safe_label(label.lower()), records.timestamp(time.time())
    opener = by[:80] if caller.is_host else caller.writers[0]
    opened = {"topic": topic[: subs.MAX_TOPIC], "by": opener, "opened": now}

    def enter(charter: Charter) -> None:
        listed = charter.settings.setdefault("subs", {})
        if label not in listed and len(listed) >= subs.MAX_LISTED:
            spare = next((key for key, each in listed.items() if "closed" in each), None)
            if spare is None:
                raise TailroomError(f"{len(listed)} sub-rooms are open; close one", "too_many")
            del listed[spare]
        listed.setdefault(label, opened)
        if closed:
            listed[label].setdefault("closed", now)

    # Made before it is listed, so that no member asks for it in vain, but only if it fits.
    enter(copy.deepcopy(caller.room.charter))
    sub = await peer.hub.room(await create_sub(peer, token, label))
    await caller.room.amend(enter)
    if closed:
        await sub.amend(lambda charter: setattr(charter, "ended", True))

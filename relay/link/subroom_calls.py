"""Making sub-rooms, and telling members of them through the room's settings."""

import copy
import time

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.files import subroom_list
from tailroom.protocol import calls, tokens
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms.config import RoomConfig
from tailroom.state import room_record


async def create_sub(peer: Peer, call: calls.CreateSub) -> str:
    caller = await peer.registry.admit(call.token)
    if not caller.writers:
        raise TailroomError("a read-only seat cannot open a sub-room", "read_only")
    parent, label = caller.room.config, names.safe_label(call.label)
    config = RoomConfig(label, parent.suffix, parent.owner, caller.room.uid, key=parent.key)
    return (await peer.registry.create(tokens.sub_room(caller.room.uid, label), config)).uid


async def announce_sub(peer: Peer, call: calls.AnnounceSub) -> None:
    caller = await peer.registry.admit(call.token)
    if not caller.writers:
        raise TailroomError("a read-only seat cannot open or close a sub-room", "read_only")
    label, now = names.safe_label(call.label.lower()), room_record.timestamp(time.time())
    opener = call.by[:80] if caller.is_host else caller.writers[0]
    opened = {"topic": call.topic[: subroom_list.MAX_TOPIC], "by": opener, "opened": now}

    def enter(config: RoomConfig) -> None:
        listed = config.settings["subs"] = config.listed_subs
        if label not in listed and len(listed) >= subroom_list.MAX_LISTED:
            spare = next((key for key, each in listed.items() if "closed" in each), None)
            if spare is None:
                raise TailroomError(f"{len(listed)} sub-rooms are open; close one", "too_many")
            del listed[spare]
        listed.setdefault(label, opened)
        if call.closed:
            listed[label].setdefault("closed", now)

    # Made before it is listed, so that no member asks for it in vain, but only if it fits.
    enter(copy.deepcopy(caller.room.config))
    sub = await peer.registry.room(await create_sub(peer, calls.CreateSub(label, token=call.token)))
    await caller.room.amend(enter)
    if call.closed:
        await sub.amend(lambda config: setattr(config, "ended", True))

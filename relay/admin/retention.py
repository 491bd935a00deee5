"""Deleting rooms that nobody has used for a set time."""

import asyncio
import contextlib
import logging
import time
from typing import NamedTuple

from tailroom.errors import TailroomError
from tailroom.relay.rooms import audit, registry
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage.base import StoreError, last_entry

log = logging.getLogger("tailroom")

_EVERY = 3600.0


class IdleRoom(NamedTuple):
    label: str
    uid: str
    last_used: float
    # With those of its sub-rooms.
    lines: int


async def idle_rooms(rooms: Registry, seconds: float) -> list[IdleRoom]:
    """A room and its sub-rooms are idle, and are deleted, only together."""
    # Another relay may not have stored its latest sightings yet.
    cutoff = time.time() - seconds - (2 * registry.IDLE if rooms.store.is_shared else 0)
    await rooms.store_sightings()
    used, found = await rooms.store.activity.last_used(), []
    for uid, config in (await rooms.configs()).items():
        if not config.parent and used.get(uid, 0) < cutoff:
            family = (uid, *config.subs)
            ends = [end for each in family if (end := await last_entry(rooms.store, each))]
            last = max([used.get(uid, 0), *(end.at for end in ends)])
            if last < cutoff:
                found.append(IdleRoom(config.label, uid, last, sum(e.cursor.seq for e in ends)))
    return sorted(found)


async def prune(rooms: Registry, seconds: float) -> list[IdleRoom]:
    deleted = []
    for idle in await idle_rooms(rooms, seconds):
        with contextlib.suppress(TailroomError):  # Another relay was first.
            room = await rooms.room(idle.uid)
            family = await rooms.family(room)
            # Someone may have come while the others were deleted.
            seen = await rooms.store.activity.seen(idle.uid)
            if max(seen.values(), default=0) > idle.last_used or any(
                each.presence.everywhere or each.presence.sightings for each in family
            ):
                continue
            await rooms.delete(room, "idle")
            log.info("idle room deleted", extra={"facts": {"room": idle.uid}})
            deleted.append(idle)
    return deleted


async def keep_pruning(rooms: Registry, seconds: float) -> None:
    """It waits first, so that members can come back to a relay that has been down."""
    audit.address.set(audit.RETENTION)
    while True:
        await asyncio.sleep(min(seconds, _EVERY))
        try:
            await prune(rooms, seconds)
        except StoreError as error:
            log.warning("idle rooms were not deleted: %s", error)

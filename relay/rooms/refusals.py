"""Auditing attempts to use an invite that no longer holds."""

import contextlib
import time
from collections.abc import AsyncIterator

from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.relay.rooms import audit
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.base import Store

# Whoever holds a dead invite must not be able to push other events out of the log.
_QUIET_FOR = 3600.0
_quiet_until: dict[str, float] = {}


@contextlib.asynccontextmanager
async def audited(store: Store, room: LiveRoom, secret: str) -> AsyncIterator[None]:
    """A secret that was never an invite leaves no event, since anyone can make those up."""
    try:
        yield
    except TailroomError as error:
        now, key = time.monotonic(), tokens.digest(secret)
        while _quiet_until and _quiet_until[oldest := next(iter(_quiet_until))] < now:
            del _quiet_until[oldest]
        if (invite := room.config.invites.get(key)) and key not in _quiet_until:
            _quiet_until[key] = now + _QUIET_FOR
            event = audit.of_room("refused", room.uid, room.config, invite.name, error.code)
            await store.activity.record([event])
        raise

"""Claims in a shared room. They are part of its config, so one atomic change decides a race."""

import contextlib
import time

from tailroom import claims, names
from tailroom.claims import Claim, ClaimRequest, ClaimResult, ClaimTable
from tailroom.errors import TailroomError
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.relay.rooms import posting
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.drafts import RelayDraft
from tailroom.relay.rooms.room import Caller, LiveRoom
from tailroom.relay.storage.base import StoreError


def held(room: LiveRoom) -> list[Claim]:
    """A sub-room has its parent's."""
    return _table(room.authority.config).claims


async def change(caller: Caller, token: str, request: ClaimRequest, meta: EntryMeta) -> ClaimResult:
    """`meta` is stored with the line that tells the chat."""
    room, seat = caller.room.authority, caller.require_writer()
    if not caller.is_host and names.seat_of(request.name) != names.fold(seat):
        raise TailroomError(f"this seat claims only as {seat}", "not_your_name")
    room.charge(seat, sum(map(len, request.paths)))

    def decide(config: RoomConfig) -> ClaimResult:
        if not caller.is_host:
            config.seat_for(token)  # It may have been denied since it was admitted.
        table = _table(config)
        result = table.apply(request)
        config.claims = table.rows
        return result

    result = await room.amend(decide)
    if result.line:
        # The claim holds by now, even if the room is too full or too busy for its line.
        with contextlib.suppress(TailroomError, StoreError):
            data = await posting.composed(room, request.name, result.line)
            draft = RelayDraft.of(data, "" if caller.is_host else seat, room.style.grammar)
            await posting.commit(room, draft, seat, meta)
    return result


def _table(config: RoomConfig) -> ClaimTable:
    return ClaimTable(claims.from_rows(config.claims), time.time())

"""What a room's ledger knows of a message, and its file does not show."""

import asyncio
from weakref import WeakKeyDictionary

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.protocol.id_set import unpack
from tailroom.protocol.lineid import NO_ID

_ROWS_AT_ONCE = 256
# The last row that was read, and the ids of the lines that edits have brought.
_edits: WeakKeyDictionary[Ledger, tuple[int, set[bytes]]] = WeakKeyDictionary()


async def edited(room: ServedRoom, offsets: list[int]) -> set[int]:
    """Of the messages that start there. One that was edited in this very file bears no mark."""
    while mirror := room.runner.mirror:
        with room.runner.guarded():
            ledger = mirror.replica.ledger
            read, lines = _edits.get(ledger, (0, set()))
            if read >= (last := ledger.last_row()):
                return await _among(room, offsets, lines) if lines else set()
            end = min(last, read + _ROWS_AT_ONCE)
            lines.update(each for row in ledger.versions(read, end) for each in row.run.line_ids())
            _edits[ledger] = end, lines
        await asyncio.sleep(0)
    return set()


async def queued(room: ServedRoom, offsets: list[int]) -> set[int]:
    """Those of the messages that have yet to leave this machine."""
    if (mirror := room.runner.mirror) and not room.has_sent_all():
        with room.runner.guarded():
            unsent = b"".join(row.run.ids for row in mirror.replica.ledger.unsent())
            return await _among(room, offsets, set(unpack(unsent)))
    return set()


async def _among(room: ServedRoom, offsets: list[int], lines: set[bytes]) -> set[int]:
    ids = await room.runner.ids_at(offsets)
    return {at for at, line in zip(offsets, ids, strict=True) if line != NO_ID and line in lines}

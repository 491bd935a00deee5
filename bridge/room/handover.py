"""Carries a room from the relay that its host has left to the one that serves it now.

The old relay closes the room, its entries are copied as they are, so that every id and cursor
holds, and then its seats. Only then are members told. Each step resumes where it was cut off.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable

from msgspec.structs import replace

from tailroom.bridge.room.old_relay import OldRelay
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError
from tailroom.mqtt import broker_url
from tailroom.protocol import calls, frames, move_calls
from tailroom.state import room_record
from tailroom.state.room_record import Record, is_same_relay

# Seconds. The other rooms on the asker's connection wait meanwhile.
_VOUCH_WITHIN = 5.0


async def carry(
    old: OldRelay, departed: move_calls.Departed, room: ServedRoom, progress: Callable[[], None]
) -> bool:
    """True if messages have kept their ids."""
    link, token, has_same_ids = room.require_link(), room.record.host_token, True
    # First, so that whoever was denied meanwhile never has a seat there.
    await room.sync_access()
    for uid in departed.rooms:
        if label := departed.labels.get(uid):
            await room.call(calls.CreateSub(label))
        lines = move_calls.ImportLines(token=token, room=uid)
        head = await link.call(lines)
        while page := await old.call(move_calls.ExportLines(head, room=uid)):
            before, head = head, await link.call(replace(lines, entries=page))
            progress()
            if head == before:
                break  # The new relay took none of them, so its log is not a copy.
        snapshot = await old.call(move_calls.ExportRoom(room=uid))
        has_same_ids &= await link.call(move_calls.ImportRoom(snapshot, token=token, room=uid))
    await room.sync_access()
    return has_same_ids


async def forward(
    old: OldRelay, room: ServedRoom, address: frames.Address, renumbered: bool = False
) -> None:
    shown = replace(address, mqtt=broker_url.for_invite(address.mqtt, False))
    await old.call(move_calls.Forward(shown, await room.call(move_calls.Holders()), renumbered))


async def still_holds(room: ServedRoom, digest: str) -> bool:
    """Whether the room's relay says so now. Another owner may have denied while the host slept."""
    if room.link and not room.link.has_failed:
        with contextlib.suppress(TailroomError, OSError):  # A timeout is an OSError.
            async with asyncio.timeout(_VOUCH_WITHIN):
                await room.sync_access()
                return digest in await room.call(move_calls.Holders())
    return False


def note_former(room: ServedRoom, old: Record) -> None:
    """The host goes on telling that relay who is out, so that it tells them nothing."""

    def note(record: Record) -> None:
        others = [each for each in former(record) if not is_same_relay(each[0], old.relay)]
        record.options.former_relays = [*others, (old.relay, time.time() + move_calls.FORWARD_FOR)]

    room.record = room_record.update(room.record.file, note)


def former(record: Record) -> "list[tuple[room_record.RelayAddress | None, float]]":
    return [
        (relay, until)
        for relay, until in record.options.former_relays or ()
        if until > time.time() and not is_same_relay(relay, record.relay)
    ]

"""A room's way out of this relay, and in. bridge/room/handover.py makes these calls."""

import secrets
import time
from functools import partial
from typing import Any, TypeVar

import msgspec

from tailroom.errors import TailroomError
from tailroom.protocol import frames, move_calls, tokens
from tailroom.protocol.calls import RelayCall
from tailroom.protocol.frames import LogPlace
from tailroom.relay import limits
from tailroom.relay.link.peer import Peer, room_of_host
from tailroom.relay.rooms import arrival, forwarding, receipts
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.room import LiveRoom, config_key, no_such_room
from tailroom.relay.storage.base import Entry, up_to_date

_T = TypeVar("_T")
# Small enough to cross a slow link within a call's time.
_PAGE = 2 * frames.BATCH


async def _hosts_room(peer: Peer, call: RelayCall[Any]) -> LiveRoom:
    caller = await peer.admit(call)
    caller.require_host("move it")
    return caller.room


async def depart(peer: Peer, call: move_calls.Depart) -> move_calls.Departed:
    room, fresh = (await _hosts_room(peer, call)).authority, secrets.token_hex(8)
    await room.amend(lambda config: setattr(config, "departure", config.departure or fresh))
    _, *subs = family = await peer.registry.family(room)
    for each in family:
        await each.log.refresh()  # After the writes that were let in before.
    labels = {each.uid: each.config.label for each in subs}
    listed = [uid for uid, label in labels.items() if label in room.config.listed_subs]
    return move_calls.Departed([*labels, room.uid], labels, listed)


async def export_lines(peer: Peer, call: move_calls.ExportLines) -> bytes:
    room, store = await _hosts_room(peer, call), peer.registry.store
    if not await room.log.holds(call.after):
        return b""
    entries = await store.read(room.uid, call.after.seq, _PAGE)
    whole = max((at + 1 for at, each in enumerate(entries) if not each.continues), default=0)
    entries = entries[: whole or None]
    while entries and entries[-1].continues:
        if not (more := await store.read(room.uid, entries[-1].cursor.seq, 1)):
            raise no_such_room()
        entries += more
    return msgspec.msgpack.encode(entries) if entries else b""


async def import_lines(peer: Peer, call: move_calls.ImportLines) -> LogPlace:
    room, store = await _hosts_room(peer, call), peer.registry.store
    log = room.log
    await log.refresh()
    given = _decoded(msgspec.msgpack.Decoder(list[Entry]), call.entries) if call.entries else []
    if entries := arrival.continuing(given, log.head, log.size, time.time()):
        if log.allowance:
            log.allowance.check(entries[-1].total - log.size)
        if not peer.local and (wait := room.bucket(room.config.owner).take(len(call.entries))):
            raise limits.Throttled(wait)
        await _erase_for(peer, room, entries)
        await store.append(room.uid, entries)
        await log.refresh()
    return log.head


async def _erase_for(peer: Peer, room: LiveRoom, entries: list[Entry]) -> None:
    """A room that moves back may have forgotten lines that this relay still has."""
    stones = {
        line_id: line
        for entry in entries
        if entry.run.forget
        for line_id, line in zip(entry.run.line_ids(), entry.run.lines(), strict=True)
    }
    changed = [
        msgspec.structs.replace(entry, run=run)
        async for entry, _ in room.log.holding(stones)
        if (run := entry.run.erased(stones)) != entry.run
    ]
    if changed:
        await peer.registry.store.rewrite(room.uid, changed)


async def export_room(peer: Peer, call: move_calls.ExportRoom) -> move_calls.Snapshot:
    room = await _hosts_room(peer, call)
    await room.log.refresh()
    config = msgspec.structs.replace(room.config, departure=room.authority.config.departure)
    cursors = {}
    for name in room.guests:
        if (cursor := await receipts.cursor(peer.registry.store, room, name)).after or cursor.early:
            cursors[name] = msgspec.json.encode(cursor)
    return move_calls.Snapshot(msgspec.json.encode(config), cursors, room.log.head)


async def import_room(peer: Peer, call: move_calls.ImportRoom) -> bool:
    room, snapshot = await _hosts_room(peer, call), call.snapshot
    try:
        stored = up_to_date(config_key(room.uid), snapshot.config)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _not_a_room(error) from None
    has_same_ids = await room.log.holds(snapshot.head)
    if len(snapshot.cursors) > limits.MAX_PAGE * 2:
        raise _not_a_room("it has too many cursors")
    # Before the seats, so that none reads without its cursor.
    for name, body in snapshot.cursors.items() if has_same_ids else ():
        cursor = _decoded(msgspec.json.Decoder(receipts.SeatCursor), body)
        early = [tag for tag in cursor.early if tag.partition("-")[0].isdecimal() and len(tag) < 40]
        advance = partial(receipts.advance, peer.registry.store, room, name[:80])
        gaps = cursor.skipped[-2 * receipts.MAX_SKIPS :]
        for before, last in zip(gaps[::2], gaps[1::2], strict=False):
            await advance(before, [])
            await advance(last, [], last)
        await advance(cursor.after, early)
    old = _decoded(msgspec.json.Decoder(RoomConfig), stored)
    await room.amend(lambda config: arrival.merge(config, old, has_same_ids))
    return has_same_ids


def _decoded(decoder: "msgspec.json.Decoder[_T] | msgspec.msgpack.Decoder[_T]", data: bytes) -> _T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise _not_a_room(error) from None


def _not_a_room(why: object) -> TailroomError:
    return TailroomError(f"that is not what a relay exports: {why}", "bad_request")


async def holders(peer: Peer, call: move_calls.Holders) -> list[str]:
    config = (await _hosts_room(peer, call)).authority.config
    return [key for key, grant in (config.seats | config.invites).items() if not grant.revoked]


async def forward(peer: Peer, call: move_calls.Forward) -> None:
    store, uid = peer.registry.store, room_of_host(call)
    if len(msgspec.json.encode(call.address)) > 8192:
        raise TailroomError("that address is over the limit of 8 KiB", "too_large")
    stored = await store.get(config_key(uid))
    config = msgspec.json.decode(stored, type=RoomConfig) if stored else None
    await forwarding.leave(store, uid, config if config and config.departure else None, call)


async def whereabouts(peer: Peer, call: move_calls.Whereabouts) -> frames.Address:
    registry, uid, shown = peer.registry, tokens.room_of(call.token), call.secrets[:256]
    error = await forwarding.explain(registry.store, uid, shown, no_such_room(), registry.vouch)
    if isinstance(error, forwarding.MovedError):
        return error.address
    raise error

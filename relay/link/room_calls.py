"""Making, ending and describing rooms."""

from typing import Any

import msgspec

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.relay.link.caller import Peer, operation
from tailroom.relay.rooms import hosting_keys
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.room import config_key

_MAX_FACTS = 64 << 10
_MAX_CARD = 4 << 10


@operation
async def create(
    peer: Peer, token: str, label: str, suffix: str, owner: str, key: str = ""
) -> bool:
    """Makes the token's room under a key, or moves it there. The relay's own bridge needs none.

    Returns whether the room was here already.
    """
    _require_host(token)
    key_id = "" if peer.local else hosting_keys.id_of(key)
    if key_id:
        (await hosting_keys.get(peer.registry.store, key_id)).check_holds()
    config = RoomConfig(names.safe_label(label), suffix[:16], owner[:100], key=key_id)
    was_here = await peer.registry.store.get(config_key(tokens.room_of(token))) is not None
    room = await peer.registry.create(tokens.room_of(token), config)
    if key_id and room.config.key != key_id:
        await peer.registry.rekey(room, key_id)
    return was_here


@operation
async def create_sub(peer: Peer, token: str, label: str) -> str:
    """Makes a sub-room of the token's room, unless it exists, and returns its identity."""
    caller = await peer.registry.admit(token)
    if not caller.writers:
        raise TailroomError("a read-only seat cannot open a sub-room", "read_only")
    parent, label = caller.room, names.safe_label(label)
    uid = tokens.sub_room(parent.uid, label)
    ruling = parent.config
    await peer.registry.create(
        uid, RoomConfig(label, ruling.suffix, ruling.owner, parent.uid, key=ruling.key)
    )
    return uid


@operation
async def delete(peer: Peer, token: str) -> None:
    """Works under a revoked key too, which is one reason for a host to move elsewhere."""
    _require_host(token)
    await peer.registry.delete(await peer.registry.room(tokens.room_of(token)))


@operation
async def end(peer: Peer, token: str, ended: bool, room: str = "") -> None:
    caller = await peer.registry.admit(token, room)
    if not (ended and any(seat.human and not seat.read_only for seat in caller.seats)):
        caller.require_host("end it, or a guest invited with --human; `tailroom leave` leaves it")
    await caller.room.amend(lambda config: setattr(config, "ended", ended))


@operation
async def settings(peer: Peer, token: str, changes: dict[str, Any], room: str = "") -> None:
    """Sets facts about the room that all members see. Null removes one."""
    caller = await peer.registry.admit(token, room)
    caller.require_host("change its settings")
    await caller.room.amend(lambda config: _merge(config.settings, changes, _MAX_FACTS))


@operation
async def card(
    peer: Peer, token: str, changes: dict[str, Any], room: str = "", name: str = ""
) -> None:
    """Sets facts about the caller that all members see. The host may do so for any `name`."""
    caller = await peer.registry.admit(token, room)
    whose = names.fold(name[:80] if name and caller.is_host else caller.names[0])
    await caller.room.amend(
        lambda config: _merge(config.cards.setdefault(whose, {}), changes, _MAX_CARD)
    )


def _require_host(token: str) -> None:
    if not tokens.is_host(token):
        raise TailroomError("that is not a host's credential", "forbidden")


def _merge(facts: dict[str, Any], changes: dict[str, Any], limit: int) -> None:
    facts |= changes
    for key in [key for key, value in facts.items() if value is None]:
        del facts[key]
    if len(msgspec.json.encode(facts)) > limit:
        raise TailroomError(f"that is over the limit of {limit} bytes", "too_large")

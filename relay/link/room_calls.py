"""Making, ending and describing rooms."""

import msgspec

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.protocol import calls, style_settings, tokens
from tailroom.relay.link.peer import Peer, room_of_host
from tailroom.relay.rooms import hosting_keys
from tailroom.relay.rooms.config import RoomConfig

_MAX_FACTS = 64 << 10
_MAX_CARD = 4 << 10
# What a second owner may set. Other settings come from the host's file and machine.
_OWNERS_SETTINGS = {"wake_cap"}


async def create(peer: Peer, call: calls.Create) -> bool:
    key_id, uid = "" if peer.local else tokens.digest(call.key), room_of_host(call)
    if key_id:
        (await hosting_keys.get(peer.registry.store, key_id)).check_holds()
    config = RoomConfig(
        names.safe_label(call.label), call.suffix[:16], call.owner[:100], key=key_id, is_blank=True
    )
    room = await peer.registry.create(uid, config)
    if key_id and room.config.key != key_id:
        await peer.registry.rekey(room, key_id)
    return not room.config.is_blank


async def delete(peer: Peer, call: calls.Delete) -> None:
    await peer.registry.delete(await peer.registry.room(room_of_host(call)))


async def end(peer: Peer, call: calls.End) -> None:
    caller = await peer.admit(call)
    if not (call.ended and any(seat.human and not seat.read_only for seat in caller.seats)):
        caller.require_host("end it, or a guest invited with --human; `tailroom leave` leaves it")
    await caller.room.amend(lambda config: setattr(config, "ended", call.ended))


async def settings(peer: Peer, call: calls.Settings) -> None:
    caller = await peer.admit(call)
    if not (caller.is_owner and call.changes.keys() <= _OWNERS_SETTINGS):
        caller.require_host("change its settings")
    style_settings.read(call.changes)
    await caller.room.amend(lambda config: _merge(config.settings, call.changes, _MAX_FACTS))


async def card(peer: Peer, call: calls.Card) -> None:
    caller = await peer.admit(call)
    may_name = call.name and (caller.is_host or call.name in caller.present)
    whose = names.fold(call.name[:80] if may_name else caller.names[0])
    await caller.room.amend(
        lambda config: _merge(config.cards.setdefault(whose, {}), call.changes, _MAX_CARD)
    )


def _merge(facts: dict[str, object], changes: dict[str, object], limit: int) -> None:
    facts |= changes
    for key in [key for key, value in facts.items() if value is None]:
        del facts[key]
    if len(msgspec.json.encode(facts)) > limit:
        raise TailroomError(f"that is over the limit of {limit} bytes", "too_large")

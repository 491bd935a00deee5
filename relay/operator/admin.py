"""An operator's operations. A running relay does them itself, so that they hold at once."""

import hmac
import itertools
import logging
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from tailroom import broker, names, records, wire
from tailroom.errors import TailroomError
from tailroom.operations import Operations
from tailroom.relay import keys
from tailroom.relay.charter import Charter
from tailroom.relay.hub import Hub, ban_key
from tailroom.relay.room import Room
from tailroom.relay.store import last_entry

log = logging.getLogger("tailroom")

# Where the relay last said that it can be reached, for keys that are made while it is down.
_ADDRESS = "address"
_KEY_ID = 12


@dataclass
class Desk:
    hub: Hub
    # The PEM file of the relay's own key and certificate.
    identity: str

    async def note_address(self, address: wire.Address) -> None:
        address.mqtt = broker.for_invite(address.mqtt, with_password=False)
        await self.hub.store.update(_ADDRESS, lambda _: msgspec.json.encode(address))

    async def first_secret(self) -> str:
        """The relay's own key. It derives from the private key, so it is stored nowhere."""
        for generation in itertools.count():
            seed = Path(self.identity).read_bytes()
            secret = hmac.new(seed, b"key %d" % generation, "sha256").hexdigest()[:40]
            key = await keys.register(self.hub.store, keys.id_of(secret), keys.Key("default"))
            if not key.revoked:
                break
        return secret

    async def room(self, wanted: str) -> Room:
        charters = await self.hub.charters()
        found = [
            uid
            for uid, each in charters.items()
            if wanted in (uid, each.label)
            or (
                (top := charters.get(each.parent)) and wanted == names.sub_id(top.label, each.label)
            )
        ]
        if len(found) > 1:
            raise TailroomError(
                f"several rooms are called {wanted}; give one of {', '.join(found)}", "ambiguous"
            )
        if not found:
            raise TailroomError(
                f"the relay has no room {wanted!r}; see `tailroom admin rooms`", "unknown_room"
            )
        return await self.hub.room(found[0])


operation: Operations[Desk] = Operations()


@operation
async def rooms(desk: Desk) -> dict[str, Any]:
    listed = []
    for uid, charter in (await desk.hub.charters()).items():
        last = await last_entry(desk.hub.store, uid)
        listed.append(
            {
                "room": charter.label,
                "uid": uid,
                "owner": charter.owner,
                "parent": charter.parent or None,
                "key": charter.key[:_KEY_ID],
                "seats": sum(not seat.revoked for seat in charter.seats.values()),
                "lines": last.cursor.seq if last else 0,
                "bytes": last.total if last else 0,
                "last": records.timestamp(last.at) if last else None,
                "state": _state(charter),
            }
        )
    return {"rooms": sorted(listed, key=lambda each: str(each["room"]))}


def _state(charter: Charter) -> str:
    states = {
        "suspended": charter.suspended,
        "awaiting host": charter.awaits_host,
        "ended": charter.ended,
    }
    return next((name for name, holds in states.items() if holds), "open")


@operation
async def seats(desk: Desk, room: str) -> dict[str, Any]:
    found = (await desk.room(room)).authority
    online = found.presence.everywhere
    listed = [
        {
            "name": seat.name,
            "kind": seat.kind,
            "read_only": seat.read_only,
            "online": not seat.revoked and names.fold(seat.name) in online,
            "revoked": seat.revoked or None,
        }
        for seat in found.charter.seats.values()
    ]
    return {"seats": listed}


@operation
async def revoke(desk: Desk, room: str, name: str) -> dict[str, Any]:
    def put_out(charter: Charter) -> None:
        grants = (*charter.seats.values(), *charter.invites.values())
        held = [grant for grant in grants if names.fold(grant.name) == names.fold(name)]
        if not held:
            raise TailroomError(
                f"{name} has no seat or invite there; see `tailroom admin seats {room}`",
                "not_found",
            )
        for grant in held:
            grant.revoked = grant.revoked or f"the relay's operator revoked {grant.name}'s seat"

    found = (await desk.room(room)).authority
    await found.amend(put_out)
    log.info("seat revoked", extra={"facts": {"room": found.uid, "name": name}})
    return {"room": found.charter.label, "revoked": name}


@operation
async def delete(desk: Desk, room: str) -> dict[str, Any]:
    found = await desk.room(room)
    await desk.hub.store.update(ban_key(found.uid), lambda _: b'{"version":1}')
    await desk.hub.delete(found)
    log.info("room deleted", extra={"facts": {"room": found.uid}})
    return {"deleted": found.charter.label, "uid": found.uid}


@operation
async def list_keys(desk: Desk) -> dict[str, Any]:
    listed = [
        {
            "id": key_id[:_KEY_ID],
            "name": key.name,
            "rooms": len(key.rooms),
            "max_rooms": key.max_rooms,
            "max_bytes": key.max_bytes,
            "created": records.timestamp(key.created),
            "revoked": key.revoked,
        }
        for key_id, key in (await keys.listed(desk.hub.store)).items()
    ]
    return {"keys": listed}


@operation
async def key(desk: Desk, new: keys.Key | None = None) -> dict[str, Any]:
    """The secret of a new key, or of the relay's own, and the address that goes with it."""
    address = await desk.hub.store.get(_ADDRESS)
    if address is None:
        raise TailroomError("a key holds the relay's address; run `tailroom relay` first", "usage")
    secret = secrets.token_urlsafe(24) if new else await desk.first_secret()
    if new:
        await keys.register(desk.hub.store, keys.id_of(secret), new)
        log.info("key made", extra={"facts": {"id": keys.id_of(secret)[:_KEY_ID]}})
    return {
        "id": keys.id_of(secret)[:_KEY_ID],
        "secret": secret,
        "address": msgspec.json.decode(address),
    }


@operation
async def revoke_key(desk: Desk, wanted: str) -> dict[str, Any]:
    """Its rooms are kept, and closed until their hosts bring another key."""
    found = [
        key_id
        for key_id, each in (await keys.listed(desk.hub.store)).items()
        if wanted == key_id[:_KEY_ID] or (wanted == each.name and not each.revoked)
    ]
    if len(found) != 1:
        raise TailroomError(
            f"{len(found)} keys match; give an id from `tailroom admin keys`", "not_found"
        )
    await keys.amend(desk.hub.store, found[0], lambda each: setattr(each, "revoked", True))
    closed = [uid for uid, each in (await desk.hub.charters()).items() if each.key == found[0]]
    for uid in closed:
        await (await desk.hub.room(uid)).amend(lambda charter: setattr(charter, "suspended", True))
    log.info("key revoked", extra={"facts": {"id": found[0][:_KEY_ID]}})
    return {"revoked": found[0][:_KEY_ID], "rooms": len(closed)}

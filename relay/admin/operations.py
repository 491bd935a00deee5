"""An operator's operations. A running relay does them itself, so that they hold at once."""

import hmac
import itertools
import logging
import secrets
import time
from pathlib import Path

import msgspec

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.mqtt import broker_url
from tailroom.protocol import frames, tokens
from tailroom.protocol.rpc import Dispatcher
from tailroom.relay.admin import requests, retention
from tailroom.relay.rooms import audit, hosting_keys
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.registry import Registry, ban_key
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.activity import AuditEvent
from tailroom.relay.storage.base import last_entry
from tailroom.state import room_record

log = logging.getLogger("tailroom")

# Where the relay last said that it can be reached, for keys that are made while it is down.
_ADDRESS = "address"
_KEY_ID = 12
_LAST_DAY = 253402214400.0


class AdminContext(msgspec.Struct):
    registry: Registry
    # The PEM file of the relay's own key and certificate.
    identity: str

    async def note_address(self, address: frames.Address) -> None:
        address.mqtt = broker_url.for_invite(address.mqtt, with_password=False)
        await self.registry.store.update(_ADDRESS, lambda _: msgspec.json.encode(address))

    async def first_secret(self) -> str:
        """The relay's own key. It derives from the private key, so it is stored nowhere."""
        for generation in itertools.count():
            seed = Path(self.identity).read_bytes()
            secret = hmac.new(seed, b"key %d" % generation, "sha256").hexdigest()[:40]
            key = await hosting_keys.register(
                self.registry.store, tokens.digest(secret), hosting_keys.HostingKey("default")
            )
            if not key.revoked:
                break
        return secret

    async def room(self, wanted: str) -> LiveRoom:
        configs = await self.registry.configs()
        found = [
            uid
            for uid, each in configs.items()
            if wanted in (uid, each.label)
            or ((top := configs.get(each.parent)) and wanted == names.sub_id(top.label, each.label))
        ]
        if len(found) > 1:
            raise TailroomError(
                f"several rooms are called {wanted}; give one of {', '.join(found)}", "ambiguous"
            )
        if not found:
            raise TailroomError(
                f"the relay has no room {wanted!r}; see `tailroom admin rooms`", "unknown_room"
            )
        return await self.registry.room(found[0])


async def rooms(admin: AdminContext, _: requests.Rooms) -> requests.Table:
    listed: list[requests.Row] = []
    await admin.registry.store_sightings()
    used = await admin.registry.store.activity.last_used()
    for uid, config in (await admin.registry.configs()).items():
        last = await last_entry(admin.registry.store, uid)
        listed.append(
            {
                "room": config.label,
                "uid": uid,
                "owner": config.owner,
                "parent": config.parent or None,
                "key": config.key[:_KEY_ID],
                "seats": sum(not seat.revoked for seat in config.seats.values()),
                "lines": last.cursor.seq if last else 0,
                "bytes": last.total if last else 0,
                "attached": await admin.registry.store.files.reserved([uid]),
                "last": room_record.timestamp(last.at) if last else None,
                "last_used": _time(used.get(config.parent or uid)),
                "state": _state(config),
            }
        )
    return {"rooms": sorted(listed, key=lambda each: str(each["room"]))}


def _time(at: float | None) -> str | None:
    return room_record.timestamp(at) if at else None


def _state(config: RoomConfig) -> str:
    states = {
        "suspended": config.suspended,
        "moving away": bool(config.departure),
        "awaiting host": config.awaits_host,
        "awaiting owners": bool(config.awaited_owners),
        "ended": config.ended,
    }
    return next((name for name, holds in states.items() if holds), "open")


async def seats(admin: AdminContext, request: requests.Seats) -> requests.Table:
    found = (await admin.room(request.room)).authority
    await admin.registry.store_sightings()
    online, now = found.presence.everywhere, time.time()
    seen = await admin.registry.store.activity.seen(found.uid) | dict.fromkeys(online, now)
    listed: list[requests.Row] = [
        {
            "name": seat.name,
            "kind": seat.kind,
            "read_only": seat.read_only,
            "owner": seat.owner,
            "online": not seat.revoked and found.config.present_as(seat) in online,
            "last_seen": _time(seen.get(found.config.present_as(seat))),
            "revoked": seat.revoked or None,
        }
        for seat in found.config.seats.values()
    ]
    # A client chooses how long an invite lasts, and no calendar reaches infinity.
    invites: list[requests.Row] = [
        {
            "name": invite.name,
            "kind": invite.kind,
            "read_only": invite.read_only,
            "owner": invite.owner,
            "expires": _time(min(invite.expires, _LAST_DAY)),
        }
        for invite in found.config.invites.values()
        if invite.expires > now and not (invite.used_by or invite.revoked)
    ]
    return {"seats": listed, "invites": invites}


async def audit_log(admin: AdminContext, request: requests.Audit) -> requests.Table:
    since = 0 if request.within is None else time.time() - request.within
    found = await admin.registry.store.activity.events(request.limit, request.room, since)
    rows = map(AuditEvent._asdict, found)
    return {"events": [{"time": _time(row.pop("at")), **row} for row in rows]}


async def prune(admin: AdminContext, request: requests.Prune) -> requests.Table:
    act = retention.idle_rooms if request.dry_run else retention.prune
    listed: list[requests.Row] = [
        {"room": label, "uid": uid, "lines": lines, "last_used": _time(last_used)}
        for label, uid, last_used, lines in await act(admin.registry, request.idle)
    ]
    return {"rooms": listed}


async def revoke(admin: AdminContext, request: requests.Revoke) -> dict[str, str]:
    room, name = request.room, request.name

    def put_out(config: RoomConfig) -> None:
        grants = (*config.seats.values(), *config.invites.values())
        held = [grant for grant in grants if names.fold(grant.name) == names.fold(name)]
        if not held:
            raise TailroomError(
                f"{name} has no seat or invite there; see `tailroom admin seats {room}`",
                "not_found",
            )
        for grant in held:
            grant.revoked = grant.revoked or f"the relay's operator revoked {grant.name}'s seat"

    found = (await admin.room(room)).authority
    await found.amend(put_out)
    log.info("seat revoked", extra={"facts": {"room": found.uid, "name": name}})
    return {"room": found.config.label, "revoked": name}


async def delete(admin: AdminContext, request: requests.DeleteRoom) -> dict[str, str]:
    found = await admin.room(request.room)
    await admin.registry.store.update(ban_key(found.uid), lambda _: b'{"version":1}')
    await admin.registry.delete(found)
    log.info("room deleted", extra={"facts": {"room": found.uid}})
    return {"deleted": found.config.label, "uid": found.uid}


async def list_keys(admin: AdminContext, _: requests.ListKeys) -> requests.Table:
    listed: list[requests.Row] = [
        {
            "id": key_id[:_KEY_ID],
            "name": key.name,
            "rooms": len(key.rooms),
            "max_rooms": key.max_rooms,
            "max_bytes": key.max_bytes,
            "created": room_record.timestamp(key.created),
            "revoked": key.revoked,
        }
        for key_id, key in (await hosting_keys.listed(admin.registry.store)).items()
    ]
    return {"keys": listed}


async def key(admin: AdminContext, request: requests.Key) -> requests.IssuedKey:
    new, address = request.new, await admin.registry.store.get(_ADDRESS)
    if address is None:
        raise TailroomError("a key holds the relay's address; run `tailroom relay` first", "usage")
    secret = secrets.token_urlsafe(24) if new else await admin.first_secret()
    key_id = tokens.digest(secret)
    if new:
        await hosting_keys.register(admin.registry.store, key_id, new)
        made = audit.of_relay("key-made", f"key {key_id[:_KEY_ID]}")
        await admin.registry.store.activity.record([made])
        log.info("key made", extra={"facts": {"id": key_id[:_KEY_ID]}})
    where = msgspec.json.decode(address, type=frames.Address)
    return requests.IssuedKey(key_id[:_KEY_ID], secret, where)


async def revoke_key(admin: AdminContext, request: requests.RevokeKey) -> requests.RevokedKey:
    found = [
        key_id
        for key_id, each in (await hosting_keys.listed(admin.registry.store)).items()
        if request.wanted == key_id[:_KEY_ID] or (request.wanted == each.name and not each.revoked)
    ]
    if len(found) != 1:
        raise TailroomError(
            f"{len(found)} keys match; give an id from `tailroom admin keys`", "not_found"
        )
    await hosting_keys.amend(
        admin.registry.store, found[0], lambda each: setattr(each, "revoked", True)
    )
    revoked = audit.of_relay("key-revoked", f"key {found[0][:_KEY_ID]}")
    await admin.registry.store.activity.record([revoked])
    closed = [uid for uid, each in (await admin.registry.configs()).items() if each.key == found[0]]
    for uid in closed:
        await (await admin.registry.room(uid)).amend(
            lambda config: setattr(config, "suspended", True)
        )
    log.info("key revoked", extra={"facts": {"id": found[0][:_KEY_ID]}})
    return {"revoked": found[0][:_KEY_ID], "rooms": len(closed)}


REQUESTS = Dispatcher(
    requests.Rooms.handled_by(rooms),
    requests.Seats.handled_by(seats),
    requests.Audit.handled_by(audit_log),
    requests.Prune.handled_by(prune),
    requests.Revoke.handled_by(revoke),
    requests.DeleteRoom.handled_by(delete),
    requests.ListKeys.handled_by(list_keys),
    requests.Key.handled_by(key),
    requests.RevokeKey.handled_by(revoke_key),
)

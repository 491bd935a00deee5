"""The audit log's events. They are read off each change of a room's config, whoever made it."""

import re
import time
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import islice

from tailroom import names
from tailroom.relay.rooms.config import Grant, RoomConfig
from tailroom.relay.storage.activity import AuditEvent

# Where the work in hand was asked for: a client's address, or one of the words below.
address: ContextVar[str] = ContextVar("address", default="local")
ADMIN, RETENTION, MQTT = "admin", "retention", "mqtt"

# So that one long access list cannot push everything else out of the log.
_MAX_A_CHANGE = 100


def of_relay(event: str, detail: str = "") -> AuditEvent:
    return AuditEvent(time.time(), event, "", "", "", address.get(), detail)


def of_room(
    event: str, uid: str, config: RoomConfig, name: str = "", detail: str = ""
) -> AuditEvent:
    return AuditEvent(time.time(), event, config.label, uid, shown(name), address.get(), detail)


def shown(name: str) -> str:
    """An access list may hold any text where a name belongs."""
    return name if not name or re.fullmatch(names.AUTHOR, name) else "?"


def of_change(uid: str, old: RoomConfig, new: RoomConfig) -> list[AuditEvent]:
    changes = _changes(old, new)
    found = list(islice(changes, _MAX_A_CHANGE))
    if more := sum(1 for _ in changes):
        found.append(("omitted", "", f"{more} more in the same change"))
    return [of_room(event, uid, new, name, detail) for event, name, detail in found]


def rights(grant: Grant) -> str:
    flags = {"read-only": grant.read_only, "human": grant.human, "owner": grant.owner}
    return ", ".join([grant.kind, *(word for word, holds in flags.items() if holds)])


def _changes(old: RoomConfig, new: RoomConfig) -> Iterator[tuple[str, str, str]]:
    """Each is an event, a name and a detail."""
    ended = [
        seat
        for key, seat in old.seats.items()
        if not seat.revoked and (key not in new.seats or new.seats[key].revoked)
    ]
    # The address is then the host's, and these were granted earlier, on another relay.
    has_arrived = old.arrived_from != new.arrived_from
    for key, invite in new.invites.items():
        if key not in old.invites and not has_arrived:
            yield "invited", invite.name, rights(invite)
        elif key not in old.invites and not (invite.used_by or invite.revoked):
            yield "moved-in", invite.name, f"invite, {rights(invite)}"
    for key, seat in new.seats.items():
        if key not in old.seats and not seat.revoked:
            replaced = [each for each in ended if (each.name, each.kind) == (seat.name, seat.kind)]
            ended = [each for each in ended if each not in replaced]
            event = "invited" if seat.kind == "token" else "joined"
            event = "moved-in" if has_arrived else event
            yield "takeover" if replaced else event, seat.name, rights(seat)
    for name in sorted(set(new.denied) - set(old.denied)):
        yield "denied", name, ""
    for key, seat in new.seats.items():
        if seat.revoked and old.seats.get(key) in ended:
            yield "unseated", seat.name, seat.revoked
    for key, invite in new.invites.items():
        if invite.revoked and not invite.used_by and not old.invites.get(key, invite).revoked:
            yield "uninvited", invite.name, invite.revoked
    if new.departure and not old.departure:
        yield "departing", "", ""
    if old.key != new.key:
        yield "rekeyed", "", f"key {new.key[:12]}"

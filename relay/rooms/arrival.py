"""Taking in a room that its host brings from another relay. No I/O.

All of it comes from the host, and cannot be checked, so none of it may affect another room.
"""

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from tailroom.errors import TailroomError
from tailroom.protocol import admission, frames, style_settings
from tailroom.protocol.frames import LogPlace
from tailroom.relay.rooms.config import MAX_SEATS, Grant, RoomConfig
from tailroom.relay.storage.base import Entry

# This setting names a topic on the old relay's broker, so it does not move with the room.
_LEFT_BEHIND = "mqtt_topic"


def continuing(entries: list[Entry], head: LogPlace, total: int, now: float) -> list[Entry]:
    """The entries as they are stored here, or none if they do not go on from `head`."""
    found = []
    for entry in entries:
        run = entry.run
        head = LogPlace(head.seq + run.count, xxh3_64_intdigest(run.ids, head.check) >> 1)
        if entry.cursor != head:
            return []
        is_cut = entry is entries[-1] and entry.continues
        if is_cut or not run.ids or admission.oversize(run) or not 0 <= entry.parent < entry.first:
            raise TailroomError("those are not entries of a room's log", "bad_request")
        meta, total = entry.meta.copy(), total + run.size
        # A sender's process id means nothing here. Times order lines across this relay's rooms,
        # so none may lie in the future.
        meta.pop("peer", None)
        if not 0 <= meta.get("smalltoak_id", 0) <= now * 1e6:
            del meta["smalltoak_id"]
        at = entry.at if 0 <= entry.at <= now else now + (head.seq - entries[0].first) / 1e6
        found.append(replace(entry, meta=meta, total=total, at=at))
    return found


def merge(config: RoomConfig, old: RoomConfig, has_same_ids: bool) -> None:
    """What was decided here since the host came takes precedence, and a revocation always."""
    if config.arrived_from == old.departure:
        return
    config.arrived_from = old.departure
    seated = {(seat.name, seat.kind) for seat in config.seats.values() if not seat.revoked}
    for key, seat in old.seats.items():
        if key not in config.seats and (seat.name, seat.kind) in seated:
            seat.revoked = seat.revoked or f"{seat.name} joined again with a newer invite"
    _add(config.seats, old.seats, has_same_ids)
    _add(config.invites, old.invites, has_same_ids)
    config.enforce(old.access.merged(config.access))
    subs = old.listed_subs | config.listed_subs
    old.settings.pop(_LEFT_BEHIND, None)
    config.settings = old.settings | config.settings | ({"subs": subs} if subs else {})
    # A card counts how far its member has read.
    cards = old.cards
    if not has_same_ids:
        cards = {name: card | {"presence": {}} for name, card in cards.items()}
    config.cards = cards | config.cards
    config.visitors = list(dict.fromkeys(old.visitors + config.visitors))
    config.claims = config.claims or old.claims
    config.ended = config.ended or old.ended
    if not config.parent:
        config.end_claims(old.rights() - config.rights())
    style_settings.read(config.settings)
    if len(config.seats) > MAX_SEATS or len(msgspec.json.encode(config)) > frames.MAX_RUN:
        raise TailroomError("the room's seats and settings are over the limit", "too_large")


def _add(here: dict[str, Grant], old: dict[str, Grant], has_same_ids: bool) -> None:
    for key, grant in old.items():
        mine = here.setdefault(key, grant if has_same_ids else replace(grant, since=0))
        mine.revoked, mine.used_by = mine.revoked or grant.revoked, mine.used_by or grant.used_by

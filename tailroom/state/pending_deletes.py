"""Copies of rooms that this home has moved or left, and that their relays have yet to delete."""

from __future__ import annotations

import contextlib
import os

from xxhash import xxh3_64_hexdigest

from tailroom.errors import TailroomError
from tailroom.state import home, room_record
from tailroom.state.room_record import Record


def path(old: Record) -> str:
    place = f"{old.uid} {room_record.relay_identity(old.relay)}"
    return home.path("retired", f"{xxh3_64_hexdigest(place.encode())}.json")


def note(old: Record | None, new: Record | None = None) -> bool:
    """Whether `new` leaves a hosted copy behind. Call it before the record is replaced."""
    if not old or not old.has_seats_to_give or is_same_copy(old, new):
        return False
    home.save(path(old), old.to_json(), durable=True)
    return True


def is_same_copy(old: Record, new: Record | None) -> bool:
    return new is not None and path(old) == path(new)


def pending() -> list[Record]:
    """Each as its record last was."""
    folder, found = home.path("retired"), []
    for name in (name for name in home.entries(folder) if name.endswith(".json")):
        # A damaged one has lost the credential that the deletion takes.
        with contextlib.suppress(TailroomError, KeyError):
            found.append(Record.of(home.load(os.path.join(folder, name)) or {}))
    return found


def of_file(file: str) -> list[Record]:
    return [old for old in pending() if old.file == file]


def describe(old: Record) -> str:
    urls = (old.relay or {}).get("urls") or ["the relay that holds it"]
    where = urls[0] if old.relay else "this home's relay"
    return (
        f"{old.label} is not yet deleted from {where}, so its guests may still be there; tailroom "
        f"keeps trying while it is up. If that relay is gone for good, remove {path(old)}"
    )

"""Keeps the access list beside a hosted chat and the host's record of it in step.

Commands and the background process both change them, so each change holds a lock.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

from tailroom.errors import TailroomError
from tailroom.files import access_list, identity
from tailroom.platform import locks
from tailroom.protocol.access import Access
from tailroom.state import paths, room_record
from tailroom.state.room_record import Record


def of_record(record: Record) -> Access:
    return Access(record.admitted, record.denied, record.removals, record.vetoes)


def update(chat: str, change: Callable[[Record], object]) -> Record:
    """Not under the record's own lock, since the list lies on a mount that may hang."""
    with locks.Lock(paths.host_access_lock(chat)):
        change(new := room_record.mirrored(chat))
        kept = {key: getattr(new, key) for key in ("admitted", "denied", "removals", "vetoes")}
        return room_record.update(chat, lambda stored: vars(stored).update(kept))


def refresh(chat: str, on_relay: Access | None = None) -> tuple[Record, str]:
    """Takes in edits to the list, and what other owners decided. Also gives the owner's name."""
    owners = []

    def change(record: Record) -> None:
        # A list that cannot be read or written changes no seat, and catches up later.
        with contextlib.suppress(TailroomError, OSError):
            identity.check(chat)
            if listed := access_list.load(chat):
                owners.append(listed.owner)
                with contextlib.suppress(OSError):
                    access_list.note_edits(chat)
                record.note(listed.verdicts(), time.time())
                if on_relay:
                    merged, verdicts = news(record, on_relay)
                    if verdicts:
                        listed = access_list.change(chat, verdicts, joins=False)
                    record.adopt(listed.verdicts(), merged.removals, merged.vetoes)

    record = update(chat, change)
    return record, owners[0] if owners else record.options.owner


def note_joins(chat: str, joined: dict[str, int]) -> None:
    with contextlib.suppress(TailroomError, OSError):
        identity.check(chat)
        access_list.note_joins(chat, joined)


def news(record: Record, on_relay: Access) -> tuple[Access, dict[str, bool]]:
    """Both sides merged, and the verdicts that the list lacks. No I/O."""
    here = of_record(record)
    merged = here.merged(on_relay)
    return merged, merged.changes_since(here)


def decide(
    chat: str, name: str, allowed: bool, owner: str | None = None, joins: bool = True
) -> Record:
    def change(record: Record) -> None:
        is_away = bool(identity.problem(chat))
        listed = access_list.change(chat, {name: allowed}, owner, record.admitted, joins, is_away)
        record.note(listed.verdicts(), time.time(), again=() if allowed else [name])

    return update(chat, change)

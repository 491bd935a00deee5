"""From a ROOM argument to its chat, wherever that has moved."""

from __future__ import annotations

import contextlib
import os

from tailroom.errors import TailroomError
from tailroom.state import room_record


def resolve(room: str) -> str:
    return follow(room_record.resolve(room))


def follow(chat: str) -> str:
    """Takes the room along, if its folder has moved and no background process has noticed."""
    record, new = room_record.load(chat), None
    if bool(record) == os.path.exists(chat):
        return chat
    from tailroom.files import identity
    from tailroom.state import places

    if record:
        new = identity.search(chat)
    else:
        with contextlib.suppress(OSError):
            places.end_forwarding(chat)
        record, new = identity.in_moved_folder(chat), chat
    if record and new:
        from tailroom.join.room import moving

        old = record.parent or record.file
        # In a sandbox this may fail. `say` and `doctor` then name the remedy.
        with contextlib.suppress(TailroomError, OSError):
            moving.move(old, os.path.join(os.path.dirname(new), os.path.basename(old)))
            return new
    return chat


def check_reaches_its_room(chat: str, record: room_record.Record | None) -> list[str]:
    """Refuses a file that its room has lost. Returns a warning for one that may be meant so."""
    from tailroom.state import sent_mark

    is_link = os.path.islink(chat)
    # Asking for the folder's identity takes ctypes, and so a millisecond.
    if record and not is_link and sent_mark.is_current(chat):
        return []
    from tailroom.files import identity

    if record and is_link:
        raise identity.link_problem(chat)
    if record:
        return [str(problem)] if (problem := identity.problem(chat)) else []
    if not (origin := identity.origin(chat)):
        return []
    if origin.how in ("copy", "link"):
        return [str(origin)]
    raise TailroomError(str(origin), "moved")

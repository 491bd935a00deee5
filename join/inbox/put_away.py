"""Messages that git has taken out of the file, with a stash or a checkout.

A bridge leaves the file as git wants it, until someone touches it.
"""

from __future__ import annotations

import contextlib
import os
import time

from tailroom.control import client as control
from tailroom.files import identity
from tailroom.platform import real_paths
from tailroom.state import reconcile_note, room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

    from tailroom.chat.interest import Interest

_RESTORED_WITHIN = 6.0


def ask_for_unread(chat: str, had: Callable[[], array[int]], interest: Interest) -> bool:
    """Whether there were any. It waits for them, since a reader may look only once."""
    wanted = {key for key, by in reconcile_note.put_away(chat) if not interest.is_author(by)}
    return bool(wanted and wanted.difference(had()[::2])) and _is_served(chat) and _has_grown(chat)


def ask_for_file(chat: str) -> None:
    """Waits for a missing chat to be made again, so that the next message goes below the others."""
    if (record := room_record.load(chat)) and _has_folder(chat):
        control.revive(record)
        _has_grown(chat)


def is_missing(chat: str) -> bool:
    """Whether a bridge is there to make it again."""
    return _is_served(chat) and not os.path.lexists(chat) and _has_folder(chat)


def _is_served(chat: str) -> bool:
    return (record := room_record.load(chat)) is not None and control.is_running(record)


def _has_folder(chat: str) -> bool:
    with contextlib.suppress(OSError):
        identity.keep_folder(chat)
    return not identity.problem(chat)


def _has_grown(chat: str) -> bool:
    """Touches it, and waits for that."""
    with contextlib.suppress(OSError):
        os.close(real_paths.open_file(chat, os.O_RDONLY | os.O_CREAT))
        # An empty file is filled once it has been still.
        if size := os.path.getsize(chat):
            os.utime(chat)
        give_up = time.monotonic() + _RESTORED_WITHIN
        while os.path.getsize(chat) == size and time.monotonic() < give_up:
            time.sleep(0.02)
        return os.path.getsize(chat) != size
    return False

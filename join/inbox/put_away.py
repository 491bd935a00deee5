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


def ask_for_unread(chat: str, had: Callable[[], array[int]], interest: Interest) -> None:
    wanted = {key for key, by in reconcile_note.put_away(chat) if not interest.is_author(by)}
    if wanted and wanted.difference(had()[::2]):
        _touch(chat)


def ask_for_file(chat: str) -> None:
    """Waits for a missing chat to be made again, so that the next message goes below the others."""
    if (record := room_record.load(chat)) and not identity.problem(chat) and _touch(chat):
        control.revive(record)
        give_up = time.monotonic() + _RESTORED_WITHIN
        while not os.path.getsize(chat) and time.monotonic() < give_up:
            time.sleep(0.02)


def is_missing(chat: str) -> bool:
    """Whether a bridge is there to make it again."""
    record = room_record.load(chat)
    is_served = record is not None and control.is_running(record)
    return is_served and not os.path.lexists(chat) and not identity.problem(chat)


def _touch(chat: str) -> bool:
    with contextlib.suppress(OSError):
        os.close(real_paths.open_file(chat, os.O_RDONLY | os.O_CREAT))
        # An empty file is filled once it has been still.
        if os.path.getsize(chat):
            os.utime(chat)
        return True
    return False

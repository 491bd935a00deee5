"""Unread messages that git has taken out of the file, with a stash or a checkout."""

from __future__ import annotations

import contextlib
import os

from tailroom.state import reconcile_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

    from tailroom.chat.interest import Interest
    from tailroom.files.chatfile import ChatFile


def ask_for_unread(file: ChatFile, had: Callable[[], array[int]], interest: Interest) -> None:
    """A bridge leaves the file as git wants it, until someone touches it."""
    wanted = {key for key, by in reconcile_note.put_away(file.path) if not interest.is_author(by)}
    if wanted and wanted.difference(had()[::2]):
        with contextlib.suppress(OSError):
            os.utime(file.path)

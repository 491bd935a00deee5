"""The last version of a chat that has wholly left this machine. `say` waits for it.

It is a file, so that a sandbox can read it. A version is the chat's change time and size: unlike
the modification time, no sync tool can set that ahead.
"""

import os

from tailroom.platform import disk
from tailroom.state import paths

Version = tuple[int, int]


def version(found: os.stat_result) -> Version:
    return disk.changed_at(found), found.st_size


def save(chat: str, sent: Version) -> None:
    """In place, since it changes with every line."""
    with open(paths.sent_mark(chat), "r+b", buffering=0, opener=_made) as file:
        file.write(b"%20d %20d" % sent)


def _made(path: str, flags: int) -> int:
    return disk.open_file(path, flags | os.O_CREAT, 0o600)


def covers(chat: str, written: Version) -> bool:
    return _load(chat) >= written


def is_current(chat: str) -> bool:
    """Whether the file is that very version."""
    try:
        return _load(chat) == version(os.stat(chat))
    except OSError:
        return False


def _load(chat: str) -> tuple[int, ...]:
    try:
        with open(paths.sent_mark(chat), "rb", buffering=0) as file:
            return tuple(map(int, file.read().split()))
    except (OSError, ValueError):
        return ()

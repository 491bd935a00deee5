"""Marking a name as listening. The mark is a held lock, so it cannot outlive its process."""

from __future__ import annotations

import contextlib
import os

from tailroom.platform import disk, locks, real_paths
from tailroom.state import home, paths, sandbox

_SUFFIX = ".listening"


class Listening:
    def __init__(self, chat: str, name: str) -> None:
        stem = paths.readers(chat, f"{disk.file_name(name.lower())}.{os.urandom(4).hex()}")
        stem = sandbox.writable(chat, stem)
        # Locked before it gets its name, or `listeners` could sweep it away as stale.
        self._lock = locks.Lock(stem)
        self._path = stem + _SUFFIX
        disk.rename(stem, self._path)

    def __enter__(self) -> Listening:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """May be called again."""
        if path := self._path:
            self._path = ""
            home.remove(path)
            self._lock.__exit__()


def listeners(chat: str) -> set[str]:
    """The names, in lower case, that some process on this machine is waiting for."""
    in_home = [paths.readers(chat, each) for each in home.entries(paths.readers(chat))]
    spare, found = sandbox.entries(chat, _SUFFIX), set()
    for path in [each for each in in_home if each.endswith(_SUFFIX)] + spare:
        with contextlib.suppress(OSError):
            if locks.is_locked(path, real_paths.open_regular if path in spare else None):
                found.add(disk.name_of_file(os.path.basename(path)))
            elif (path in spare) == sandbox.is_inside():
                home.remove(path)
    return found

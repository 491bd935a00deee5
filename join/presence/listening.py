"""Marking a name as listening. The mark is a held lock, so it cannot outlive its process."""

from __future__ import annotations

import os

from tailroom.platform import system
from tailroom.state import home, paths

_SUFFIX = ".listening"


class Listening:
    def __init__(self, chat: str, name: str) -> None:
        stem = paths.readers(chat, f"{name.lower()}.{os.urandom(4).hex()}")
        # Locked before it gets its name, or `listeners` could sweep it away as stale.
        self._lock = system.Lock(stem)
        self._path = stem + _SUFFIX
        os.rename(stem, self._path)

    def __enter__(self) -> Listening:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        home.remove(self._path)
        self._lock.__exit__()


def listeners(chat: str) -> set[str]:
    """The names, in lower case, that some process on this machine is waiting for."""
    folder, found = paths.readers(chat), set()
    for entry in home.entries(folder):
        if entry.endswith(_SUFFIX):
            if system.is_locked(os.path.join(folder, entry)):
                found.add(entry.partition(".")[0])
            else:
                home.remove(os.path.join(folder, entry))
    return found

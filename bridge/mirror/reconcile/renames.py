"""Files that were the chat once, and can become it again. They lack what has happened since."""

import os

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.platform import disk

# Editors rename the chat too, to make a backup.
_KEPT = 8


class Renames:
    """For each file: its path, its identity, and the last row of the journal that it can have."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def note(self, path: str) -> None:
        """Unless nothing is there."""
        if identity := disk.identity(path):
            new = os.fsencode(path), identity, self._ledger.last_row()
            self._ledger.set("renamed", [*self._others(path), new][-_KEPT:])

    def last_row(self, chat: str) -> int | None:
        """None if the chat is no such file."""
        others = self._others(chat)
        return min((each[2] for each in self._all if each not in others), default=None)

    def drop(self, chat: str) -> None:
        if self._all:
            self._ledger.set("renamed", self._others(chat))

    @property
    def _all(self) -> list[tuple[bytes, list[int], int]]:
        return self._ledger.get("renamed") or []

    def _others(self, path: str) -> list[tuple[bytes, list[int], int]]:
        name, identity = os.fsencode(path), disk.identity(path) if self._all else []
        # With no birth time, another file may have got the inode.
        identity = identity if all(identity) else []
        return [each for each in self._all if each[0] != name and each[1] != identity]

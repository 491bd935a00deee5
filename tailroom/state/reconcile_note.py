"""A bridge's word to readers that it has reconciled a file, and where restored lines will land."""

from __future__ import annotations

import os

from tailroom.state import home


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "healed.json")


def load(chat: str) -> tuple[int, range]:
    """How many times the file was reconciled, and the bytes restored the last time."""
    note = home.load_cache(_path(chat))
    return note.get("count", 0), range(*note.get("restored", (0, 0)))


def leave(chat: str, restored: range) -> None:
    home.save(
        _path(chat), {"count": load(chat)[0] + 1, "restored": (restored.start, restored.stop)}
    )

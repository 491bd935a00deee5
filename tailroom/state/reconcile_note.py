"""What a bridge tells readers after it has reconciled a file: which of its lines are not new."""

from __future__ import annotations

import os
import time

from tailroom.state import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class _HealedJson(TypedDict, total=False):
        count: int
        known: list[tuple[int, int]]


_MAX_SPANS = 200


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "healed.json")


def load(chat: str) -> tuple[int, list[range]]:
    """How many times the file was reconciled, and the bytes that came back the last time.

    The last span is where the bridge appends what it restores.
    """
    note: _HealedJson = home.load_cache(_path(chat))
    return note.get("count", 0), [range(*span) for span in note.get("known", [(0, 0)])]


def last_restored(chat: str) -> float | None:
    """When a save last lost lines, which were then appended again."""
    return home.cached(_path(chat), "restored_at", None)


def leave(chat: str, known: list[range], restores: bool = False) -> None:
    spans = [(span.start, span.stop) for span in known[-_MAX_SPANS:]]
    when = time.time() if restores else last_restored(chat)
    home.save(_path(chat), {"count": load(chat)[0] + 1, "known": spans, "restored_at": when})

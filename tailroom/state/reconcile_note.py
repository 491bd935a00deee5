"""What a bridge tells readers after it has reconciled a file: which of its lines are not new."""

from __future__ import annotations

import enum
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


class Guess(enum.Enum):
    """What a save was taken for, where the files cannot tell. `doctor` reports these."""

    RESTORED = "restored"
    REPLACED = "replaced"
    TIDIED = "tidied"
    FORMATTED = "formatted"
    COPIED = "copied"


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "healed.json")


def load(chat: str) -> tuple[int, list[range]]:
    """How many times the file was reconciled, and the bytes that came back the last time.

    The last span is where the bridge appends what it restores.
    """
    note: _HealedJson = home.load_cache(_path(chat))
    return note.get("count", 0), [range(*span) for span in note.get("known", [(0, 0)])]


def guesses(chat: str) -> dict[Guess, float]:
    """When each kind of guess was last made."""
    made: dict[str, float] = home.load_cache(_path(chat)).get("guesses", {})
    return {each: made[each.value] for each in Guess if each.value in made}


def leave(chat: str, known: list[range], guessed: set[Guess] | None = None) -> None:
    spans = [(span.start, span.stop) for span in known[-_MAX_SPANS:]]
    made = guesses(chat)
    made.update(dict.fromkeys(guessed or set(), time.time()))
    times = {each.value: when for each, when in made.items()}
    home.save(_path(chat), {"count": load(chat)[0] + 1, "known": spans, "guesses": times})

"""What a bridge tells readers after it has reconciled a file: which of its lines are not new."""

from __future__ import annotations

import contextlib
import enum
import os
import time

from tailroom.state import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import TypedDict

    class _HealedJson(TypedDict, total=False):
        count: int
        known: list[tuple[int, int]]
        put_away: list[tuple[int, str]]
        # Each with its checksum.
        withheld: list[tuple[int, int, int]]


_MAX_SPANS = 200
_PATIENCE = 1.0


class Guess(enum.Enum):
    """What a save was taken for, where the files cannot tell. `doctor` reports these."""

    RESTORED = "restored"
    REPLACED = "replaced"
    TIDIED = "tidied"
    FORMATTED = "formatted"
    COPIED = "copied"
    WITHHELD = "withheld"


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "healed.json")


def load(chat: str) -> tuple[int, list[range]]:
    """How many times the file was reconciled, and the bytes that came back the last time.

    The last span is where the bridge appends what it restores.
    """
    note: _HealedJson = home.load_cache(_path(chat))
    return note.get("count", 0), [range(*span) for span in note.get("known", [(0, 0)])]


def put_away(chat: str) -> list[tuple[int, str]]:
    """The newest messages that wait for git to bring them back: a line's key, and its author."""
    note: _HealedJson = home.load_cache(_path(chat))
    return note.get("put_away", [])


def withheld(chat: str, read: Callable[[int, int], bytes]) -> list[range]:
    """The bytes that a checkout brought and the room never had, if they still stand there."""
    from zlib import crc32

    note: _HealedJson = home.load_cache(_path(chat))
    return [range(a, b) for a, b, crc in note.get("withheld", []) if crc32(read(a, b)) == crc]


def wait_for(chat: str, changed_at: float) -> None:
    """Gives a bridge a moment to judge a change."""
    while changed_at <= time.time() < changed_at + _PATIENCE:
        with contextlib.suppress(FileNotFoundError):
            if os.stat(_path(chat)).st_mtime > changed_at:
                return
        time.sleep(0.02)


def guesses(chat: str) -> dict[Guess, float]:
    """When each kind of guess was last made."""
    made: dict[str, float] = home.load_cache(_path(chat)).get("guesses", {})
    return {each: made[each.value] for each in Guess if each.value in made}


def leave(
    chat: str,
    known: list[range],
    guessed: Iterable[Guess] = (),
    away: Sequence[tuple[int, str]] = (),
    kept_back: Sequence[tuple[int, int, int]] = (),
) -> None:
    made = guesses(chat) | dict.fromkeys(guessed, time.time())
    note = {
        "count": load(chat)[0] + 1,
        "known": [(span.start, span.stop) for span in known[-_MAX_SPANS:]],
        "guesses": {each.value: when for each, when in made.items()},
        "put_away": away,
        "withheld": kept_back[-_MAX_SPANS:],
    }
    home.save(_path(chat), note)

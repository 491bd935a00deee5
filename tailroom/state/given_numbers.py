"""The keys of the messages whose numbers were given out here, so that `get` needs no relay."""

from __future__ import annotations

import contextlib

from tailroom.state import home, paths

KEPT = 1000


def key_of(chat: str, number: int) -> str | None:
    """A number may also have come in the mark of a reply."""
    return (_load(paths.answered(chat)) | _load(paths.given_numbers(chat))).get(str(number))


def note(chat: str, keys: dict[str, str]) -> None:
    noted = _load(path := paths.given_numbers(chat))
    if keys.items() - noted.items():
        older = [each for each in noted.items() if each[0] not in keys]
        with contextlib.suppress(OSError):
            home.save(path, {"keys": dict([*older, *keys.items()][-KEPT:])})


def _load(path: str) -> dict[str, str]:
    return home.cached(path, "keys", {})

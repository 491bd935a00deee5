"""Where each name's mentions are sent, and those that have yet to be.

Both are only ever read from the home, so a sandbox has no say in what is run.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from xxhash import xxh3_64_hexdigest

from tailroom.platform import locks
from tailroom.state import home
from tailroom.state.room_record import NOTIFY, Record

DESKTOP, URL, COMMAND = "desktop", "url", "exec"


class Destination(NamedTuple):
    name: str
    kind: str
    # The URL or the command. Either may hold a secret.
    value: str = ""
    # Where the command runs.
    folder: str = ""

    @property
    def digest(self) -> str:
        return xxh3_64_hexdigest(ascii(tuple(self)).encode())


class Mention(TypedDict):
    id: str
    offset: int
    author: str | None
    text: str
    question: bool


def _settings(chat: str) -> str:
    return os.path.join(home.state_folder(chat), NOTIFY)


def destinations(record: Record) -> list[Destination]:
    """A sub-room has its parent's too."""
    inherited = _stored(record.parent, []) if record.parent else []
    return list(dict.fromkeys([*own_destinations(record), *inherited]))


def own_destinations(record: Record) -> list[Destination]:
    # The first release had only the desktop, and kept the name in the record.
    earlier = [Destination(record.options.notify, DESKTOP)] if record.options.notify else []
    return _stored(record.file, earlier)


def _stored(chat: str, default: list[Destination]) -> list[Destination]:
    return [Destination(*row) for row in home.cached(_settings(chat), "destinations", default)]


def set_destinations(chat: str, chosen: list[Destination]) -> None:
    home.save(_settings(chat), {"destinations": chosen}, durable=True)


class Unsent:
    """One room's mentions that one destination has not had."""

    def __init__(self, chat: str, destination: Destination) -> None:
        self._base = os.path.join(home.state_folder(chat), "unsent", destination.digest)
        self._turn = home.path("sending", destination.digest)

    def load(self) -> list[Mention]:
        return home.cached(self._base + ".json", "mentions", [])

    @contextlib.contextmanager
    def changing(self) -> Iterator[list[Mention]]:
        with locks.Lock(self._base + ".lock"):
            yield (mentions := self.load())
            home.save(self._base + ".json", {"mentions": mentions})

    def delete(self) -> None:
        home.remove(self._base + ".json")

    def turn(self) -> locks.Lock:
        """Held while the destination is being sent to, from any room."""
        return locks.Lock(self._turn + ".lock")

    def last_run(self) -> tuple[int, float, float]:
        """The id and start time of the command's last process, and when it must have ended."""
        pid, start, deadline = home.cached(self._turn + ".json", "run", (0, 0, 0))
        return pid, start, deadline

    def note_run(self, pid: int, start: float, deadline: float) -> None:
        home.save(self._turn + ".json", {"run": (pid, start, deadline)})

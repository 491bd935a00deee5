"""A person who has the page in view counts as listening."""

import asyncio
import contextlib
from collections import Counter
from contextlib import ExitStack

from tailroom.bridge.web.standings import Reader
from tailroom.join.presence.listening import Listening
from tailroom.relay.web.backend import LINGER


class Attendance:
    def __init__(self) -> None:
        self._marks: dict[Reader, Listening] = {}
        self._polls: Counter[Reader] = Counter()

    def hold(self, readers: list[Reader], until: ExitStack) -> None:
        for reader in readers:
            if reader not in self._marks:
                # With a full disk, the page still shows the room.
                with contextlib.suppress(OSError):
                    self._marks[reader] = Listening(*reader)
        self._polls.update(readers)
        until.callback(asyncio.get_running_loop().call_later, LINGER, self._release, readers)

    def _release(self, readers: list[Reader]) -> None:
        self._polls -= Counter(readers)
        for reader in self._marks.keys() - self._polls.keys():
            self._marks.pop(reader).close()

"""Who is attending a room, and telling the others without slowing the room's lines."""

import asyncio
import time
from asyncio import Event
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tailroom.platform.tasks import Tasks

# A list of members is sent to each follower, which is quadratic in a crowd. So it is paced.
_SECONDS_A_MEMBER = 20e-6
_GATHER = 0.02


class Presence:
    def __init__(self, changed: Callable[[], None], members: Callable[[], int]) -> None:
        self._changed, self._members = changed, members
        self._here: Counter[str] = Counter()
        self._elsewhere: set[str] = set()
        # When each folded name was last here, until the registry stores that.
        self.sightings: dict[str, float] = {}
        # One event may attend twice over, as when a page's last visit lingers into its next.
        self._events: Counter[Event] = Counter()
        self._followers: dict[Event, bool] = {}
        self._is_due = False
        self._tasks = Tasks()
        self._announcer: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._events)

    @property
    def here(self) -> set[str]:
        return set(+self._here)

    @property
    def everywhere(self) -> set[str]:
        return self._elsewhere | self.here

    def see(self, name: str = "") -> None:
        self.sightings[name] = time.time()

    def see_elsewhere(self, online: set[str]) -> None:
        if online != self._elsewhere:
            self._elsewhere = online
            self._note_change()

    @contextmanager
    def attended(self, present: list[str], event: Event, follows: bool) -> Iterator[Event]:
        self._events[event] += 1
        if follows:
            self._followers[event] = False
        self._count(present, 1)
        try:
            yield event
        finally:
            self._events[event] -= 1
            if not self._events[event]:
                del self._events[event]
                self._followers.pop(event, None)
            self._count(present, -1)

    def take_news(self, event: Event) -> bool:
        """Whether it is this follower's turn to hear who is online."""
        has_news, self._followers[event] = self._followers[event], False
        return has_news

    def wake(self) -> None:
        for event in self._events:
            event.set()

    def _count(self, present: list[str], step: int) -> None:
        for name in present:
            self.see(name)
            self._here[name] += step
            if self._here[name] == max(step, 0):
                self._note_change()

    def _note_change(self) -> None:
        self._changed()
        self._is_due = True
        if self._followers and (self._announcer is None or self._announcer.done()):
            self._announcer = self._tasks.start(self._announce())

    async def _announce(self) -> None:
        while self._is_due:
            await asyncio.sleep(_GATHER)
            self._is_due = False
            for event in list(self._followers):
                if event in self._followers:
                    self._followers[event] = True
                    event.set()
                await asyncio.sleep(self._members() * _SECONDS_A_MEMBER)

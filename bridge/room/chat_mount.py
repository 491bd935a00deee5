"""The mount that holds a room's chat. While one that is remote hangs, so does every call on it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tailroom.errors import TailroomError
from tailroom.platform import mounts, threads
from tailroom.platform.tasks import Tasks

_T = TypeVar("_T")
# Runs on the loop after some work. It gets a function that gives the result, or raises.
Then = Callable[[Callable[[], _T]], None]
_ASK_AGAIN = 0.25


class ChatMount:
    """Whatever touches the chat's folder goes through this, and on a remote one runs in a thread.

    For a local disk each method acts at once, and lets nothing else on the loop run meanwhile.
    """

    def __init__(self, chat: str) -> None:
        self._chat, self._silence = chat, mounts.silence(chat)
        self.locate()
        self.tasks = Tasks()
        self._asking: asyncio.Task[None] | None = None
        self._asked_at = 0.0
        self._waiting: list[Callable[[], object]] = []
        self._turn = asyncio.Lock()

    def locate(self) -> None:
        self.is_remote = mounts.is_remote(self._chat)

    @property
    def problem(self) -> str | None:
        if self._asking and time.monotonic() > self._asked_at + mounts.HUNG_AFTER:
            return f"{self._silence}; the room goes on when it does"
        return None

    async def call(self, work: Callable[[], _T]) -> _T:
        return await threads.in_thread(work) if self.is_remote else work()

    async def in_turn(self, work: Callable[[], _T]) -> _T:
        """Like `call`, but after all earlier such work, and never begun while the mount hangs."""
        async with self._turn:
            await self.answers()
            return await self.call(work)

    def soon(self, work: Callable[[], _T], then: Then[_T] | None = None) -> None:
        """Like `in_turn`, for a caller that cannot wait. The same work waits only once.

        Without `then`, an OSError is dropped.
        """

        def begin() -> _T:
            self._waiting.remove(work)
            return work()

        async def wait() -> None:
            with contextlib.suppress(Exception):  # `then` gets it.
                await (done := asyncio.create_task(self.in_turn(begin)))
            (then or _quietly)(done.result)

        if not self.is_remote:
            (then or _quietly)(work)
        elif work not in self._waiting:
            self._waiting.append(work)
            self.tasks.start(wait())

    async def unless_hung(self, work: Awaitable[_T]) -> _T:
        """For one who holds up others, or a person. A thread that was begun may yet finish."""
        if not self.is_remote:
            return await work
        running = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([running], timeout=_ASK_AGAIN))[0]:
                self.ask()
                if self.problem:
                    raise TailroomError(f"{self._silence}; try again when it does", "storage")
            return running.result()
        finally:
            running.cancel()

    async def promptly(self, work: Callable[[], _T]) -> _T:
        return await self.unless_hung(self.in_turn(work))

    async def answers(self) -> None:
        if asking := self.ask():
            await asyncio.shield(asking)

    def ask(self) -> asyncio.Task[None] | None:
        """From now on `problem` tells if it hangs."""
        if self.is_remote and not self._asking:
            self._asking, self._asked_at = asyncio.create_task(self._ask()), time.monotonic()
        return self._asking

    async def _ask(self) -> None:
        while not await threads.in_thread(lambda: mounts.is_up(self._chat)):
            await asyncio.sleep(_ASK_AGAIN)
        self._asking = None


def _quietly(outcome: Callable[[], object]) -> None:
    with contextlib.suppress(OSError):
        outcome()

"""The mount that holds a room's chat. While one that is remote hangs, so does every call on it."""

import asyncio
import errno
import os
import shutil
import time
from collections.abc import Callable
from typing import TypeVar

from tailroom.platform import mounts, threads
from tailroom.platform.tasks import Tasks

_T = TypeVar("_T")
# Seconds without an answer after which `status` tells.
_HUNG_AFTER = 2.0
# These are answers. With any other error, the mount has given up on its server.
_ANSWERS = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ESTALE, errno.ENOSYS)
_ASK_AGAIN, _BRIEF = 0.25, 1.0


class ChatMount:
    """Keeps the event loop off a remote one. For a local disk, each method acts at once."""

    def __init__(self, chat: str) -> None:
        self._chat = chat
        self.locate()
        self.tasks = Tasks()
        self._asking: asyncio.Task[None] | None = None
        self._asked_at = 0.0
        self._waiting: list[Callable[[], None]] = []

    def locate(self) -> None:
        self.is_remote = mounts.is_remote(self._chat)

    @property
    def problem(self) -> str | None:
        if self._asking and time.monotonic() > self._asked_at + _HUNG_AFTER:
            return f"the mount of {self._chat} does not answer; the room goes on when it does"
        return None

    async def call(self, work: Callable[[], _T]) -> _T:
        """For work that may run beside the loop."""
        return await threads.in_thread(work) if self.is_remote else work()

    def briefly(self, work: Callable[[], _T]) -> _T:
        """For a read during which the loop must not run. Raises TimeoutError if it hangs."""
        return threads.start(work).result(_BRIEF) if self.is_remote else work()

    async def answers(self) -> None:
        """Before work that is rare and must run on the loop. Returns as the mount has answered."""
        if asking := self.ask():
            await asyncio.shield(asking)

    def ask(self) -> asyncio.Task[None] | None:
        """From now on `problem` tells if it hangs."""
        if self.is_remote and not self._asking:
            self._asking, self._asked_at = asyncio.create_task(self._ask()), time.monotonic()
        return self._asking

    def when_it_answers(self, work: Callable[[], None]) -> None:
        """Like `answers`, for a caller that cannot wait. The same work waits only once."""

        async def wait() -> None:
            await self.answers()
            self._waiting.remove(work)
            work()

        if not self.is_remote:
            work()
        elif work not in self._waiting:
            self._waiting.append(work)
            self.tasks.start(wait())

    async def _ask(self) -> None:
        while not await threads.in_thread(self._is_up):
            await asyncio.sleep(_ASK_AGAIN)
        self._asking = None

    def _is_up(self) -> bool:
        try:
            # Unlike `stat`, this is never answered from the client's cache.
            shutil.disk_usage(os.path.dirname(self._chat))
        except OSError as error:
            return error.errno in _ANSWERS
        return True

"""Background tasks with an owner."""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine
from typing import Any

log = logging.getLogger("tailroom")


class Tasks:
    """Keeps tasks alive, logs their crashes, and cancels them together."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def stop(self) -> None:
        self.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        error = None if task.cancelled() else task.exception()
        # Whoever reads from a connection reports its loss.
        if error and not isinstance(error, ConnectionError):
            log.error("a background task failed", exc_info=error)


async def together(*work: Coroutine[Any, Any, Any]) -> None:
    """A task group, in a task of its own.

    One that fails leaves its task marked as cancelled. On Debian 12's Python, that task's next
    timeout would then end it.
    """

    async def run() -> None:
        async with asyncio.TaskGroup() as group:
            for each in work:
                group.create_task(each)

    try:
        await asyncio.create_task(run())
    finally:
        # It may have been cancelled before they began.
        for each in work:
            each.close()


async def wait_at_most(seconds: float | None, event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()

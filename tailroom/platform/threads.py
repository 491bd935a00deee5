"""Blocking calls that may never return, such as those on a dead mount."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")


async def in_thread(call: Callable[[], _T]) -> _T:
    """Like `asyncio.to_thread`, but the call can neither fill a pool nor keep the process alive."""
    return await asyncio.wrap_future(start(call))


def start(call: Callable[[], _T]) -> concurrent.futures.Future[_T]:
    outcome: concurrent.futures.Future[_T] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # noqa: BLE001 - raised again in the caller
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome

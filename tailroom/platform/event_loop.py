"""What only a POSIX event loop can do."""

import asyncio
import signal
from collections.abc import Callable, Coroutine

from tailroom.platform import system


def serve(work: Coroutine[object, object, None]) -> None:
    """Runs a server, which may hold many connections."""
    import uvloop

    system.raise_descriptor_limit()
    uvloop.run(work)


def on_stop_signal(callback: Callable[[], object]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, callback)


def on_reload_signal(callback: Callable[[], object]) -> None:
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, callback)


def on_readable(fd: int, callback: Callable[[], object]) -> None:
    asyncio.get_running_loop().add_reader(fd, callback)


def on_writable(fd: int, callback: Callable[[], object]) -> None:
    asyncio.get_running_loop().add_writer(fd, callback)

"""What the event loops of POSIX and Windows do differently."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine

from tailroom.platform import spawning, unix_socket

if sys.platform == "win32":
    from tailroom.platform.windows import pipe, readiness


def serve(work: Coroutine[object, object, None]) -> None:
    """Runs a server, which may hold many connections."""
    spawning.raise_descriptor_limit()
    if sys.platform == "win32":
        asyncio.run(work)
    else:
        import uvloop

        uvloop.run(_quietly(work))


async def _quietly(work: Coroutine[object, object, None]) -> None:
    asyncio.get_running_loop().set_exception_handler(_log_unless_closed)
    await work


def _log_unless_closed(loop: asyncio.AbstractEventLoop, context: dict[str, object]) -> None:
    """uvloop reports it as a fault when TLS has something to send on a connection that is gone."""
    error = context.get("exception")
    is_closed = isinstance(error, RuntimeError) and "the handler is closed" in str(error)
    if not (is_closed and "transport" in context):
        loop.default_exception_handler(context)


def on_stop_signal(callback: Callable[[], object]) -> None:
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        for number in (signal.SIGBREAK, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))
    else:
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, callback)


def on_reload_signal(callback: Callable[[], object]) -> None:
    """Windows has none."""
    if sys.platform != "win32":
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, callback)


def on_readable(fd: int, callback: Callable[[], object]) -> None:
    if sys.platform == "win32":
        readiness.add(fd, False, callback)
    else:
        asyncio.get_running_loop().add_reader(fd, callback)


def on_writable(fd: int, callback: Callable[[], object]) -> None:
    if sys.platform == "win32":
        readiness.add(fd, True, callback)
    else:
        asyncio.get_running_loop().add_writer(fd, callback)


def off_readable(fd: int, loop: asyncio.AbstractEventLoop) -> None:
    if sys.platform == "win32":
        readiness.remove(fd, False)
    else:
        loop.remove_reader(fd)


def off_writable(fd: int, loop: asyncio.AbstractEventLoop) -> None:
    if sys.platform == "win32":
        readiness.remove(fd, True)
    else:
        loop.remove_writer(fd)


@contextlib.asynccontextmanager
async def answering(
    path: str, answer: Callable[[bytes], Coroutine[object, object, bytes]], limit: int
) -> AsyncIterator[None]:
    """Answers each `unix_socket.ask` of this user's. A request over `limit` comes cut short."""
    if sys.platform == "win32":
        loop = asyncio.get_running_loop()

        def wait_for_answer(request: bytes) -> bytes:
            from concurrent.futures import CancelledError

            with contextlib.suppress(CancelledError, RuntimeError):  # The loop has ended.
                return asyncio.run_coroutine_threadsafe(answer(request), loop).result()
            return b""

        with pipe.serving(path, wait_for_answer, limit):
            yield
        return

    async def serve_one(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            try:
                request = await reader.readline()
            except ValueError:
                request = b""
            writer.write(await answer(request))
            await writer.drain()

    with unix_socket.listening(path) as listener:
        server = await asyncio.start_server(serve_one, sock=listener, limit=limit)
        with contextlib.closing(server):
            yield

"""One file to or from a relay, in pieces that share the link with the chat."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from tailroom.bridge.transport.link import Link
from tailroom.chat import attachments
from tailroom.platform import disk
from tailroom.protocol import file_calls
from tailroom.protocol.calls import RelayCall
from tailroom.protocol.file_calls import Holding
from tailroom.protocol.pace import Pace
from tailroom.protocol.rpc import Reply
from tailroom.state import attachment_store
from tailroom.state.attachment_store import Arrival, AttachmentStore

# The pieces of one file that are on their way at once.
WINDOW = 3
# Seconds for which a download follows an upload that has stopped.
_STALL = 2.0
_T = TypeVar("_T")


class _Window(Generic[Reply]):
    """Calls that are on their way. Their replies are taken in order."""

    def __init__(self, transfers: "Transfers") -> None:
        self._transfers = transfers
        self._flying: deque[tuple[int, asyncio.Task[Reply]]] = deque()

    def __len__(self) -> int:
        return len(self._flying)

    def send(self, call: RelayCall[Reply], size: int) -> None:
        self._flying.append((size, asyncio.create_task(self._timed(call, size))))

    async def _timed(self, call: RelayCall[Reply], size: int) -> Reply:
        began = time.monotonic()
        reply = await self._transfers.call(call)
        self.pace.took(size, time.monotonic() - began)
        return reply

    @property
    def pace(self) -> Pace:
        return self._transfers.pace

    async def take(self) -> tuple[int, Reply]:
        size, task = self._flying.popleft()
        return size, await task

    async def drop(self) -> None:
        flying, self._flying = [task for _, task in self._flying], deque()
        for task in flying:
            task.cancel()
        await asyncio.gather(*flying, return_exceptions=True)


class Transfers:
    """One room's, by one credential."""

    def __init__(self, link: Link, token: str, room: str, store: AttachmentStore) -> None:
        self._link, self._token, self._room, self._store = link, token, room, store
        self.pace = Pace(8 << 10, 16 << 10, file_calls.MAX_PIECE, 0.04, link.round_trip)

    async def call(self, call: RelayCall[Reply]) -> Reply:
        call = replace(call, token=self._token, room=self._room)
        return await self._link.call(call, is_repeatable=True)

    async def holdings(self, files: list[str]) -> dict[str, Holding]:
        found: dict[str, Holding] = {}
        for at in range(0, len(files), file_calls.MAX_ASKED):
            found |= await self.call(file_calls.Holdings(files[at : at + file_calls.MAX_ASKED]))
        return found

    async def offer(self, file: str) -> int:
        return (await self.call(file_calls.OfferFile(file))).size

    async def upload(self, file: str, start: int) -> None:
        """Returns once the relay has checked the file."""
        size = attachments.size_of(file)
        _reuse_buffers(size)
        with open(self._store.path(file), "rb", 0) as source:
            while start < size:
                start = await self._put_from(file, source.fileno(), start)
        pause = 0.001
        while (held := (await self.holdings([file])).get(file)) and not held.is_whole:
            await asyncio.sleep(pause := min(1.5 * pause, 0.25))
        if not held:
            raise attachment_store.mismatch()

    async def _put_from(self, file: str, fd: int, start: int) -> int:
        """Until the end, or until the relay's copy ends elsewhere, as when two send one file."""
        size, sent = attachments.size_of(file), start
        async with self._window() as window:
            while start < size:
                while sent < size and len(window) < WINDOW:
                    if not (data := disk.pread(fd, min(self.pace.size, size - sent), sent)):
                        raise attachment_store.mismatch()
                    window.send(file_calls.PutPiece(file, sent, data), len(data))
                    sent += len(data)
                length, end = await window.take()
                if end != (start := start + length):
                    return int(end)
        return start

    async def download(self, file: str, there: int, on_piece: Callable[[], object]) -> bool:
        """`there` is how many bytes the relay has. False if the rest is not coming for now."""
        _reuse_buffers(attachments.size_of(file))
        with contextlib.ExitStack() as stack:
            arrival = await in_thread_whole(
                lambda: stack.enter_context(self._store.receiving(file))
            )
            while arrival.lacking:
                there = there if there > arrival.size else await self._await_more(file, arrival)
                if not there or not await self._get_up_to(file, arrival, there, on_piece):
                    return False
            arrival.finish()
        return True

    async def _await_more(self, file: str, arrival: Arrival) -> int:
        give_up, pause = time.monotonic() + _STALL, 0.002
        while (held := (await self.holdings([file])).get(file)) and time.monotonic() < give_up:
            if held.size > arrival.size:
                return held.size
            await asyncio.sleep(pause := min(1.5 * pause, 0.1))
        return 0

    async def _get_up_to(
        self, file: str, arrival: Arrival, end: int, on_piece: Callable[[], object]
    ) -> bool:
        asked, end = arrival.size, min(end, attachments.size_of(file))
        async with self._window() as window:
            while arrival.size < end:
                while asked < end and len(window) < WINDOW:
                    size = min(self.pace.size, end - asked)
                    window.send(file_calls.GetPiece(file, asked, size), size)
                    asked += size
                size, data = await window.take()
                if len(data) != size:
                    return False
                await in_thread_whole(partial(arrival.add, data))
                on_piece()
        return True

    @contextlib.asynccontextmanager
    async def _window(self) -> AsyncIterator[_Window[Any]]:
        window: _Window[Any] = _Window(self)
        try:
            yield window
        finally:
            await window.drop()


def _reuse_buffers(size: int) -> None:
    """Once it has freed a block this large, glibc stops giving each piece's memory back to the
    kernel, which takes a third of an upload's time."""
    if size > attachments.SMALL:
        bytes(2 * WINDOW * file_calls.MAX_PIECE)


async def in_thread_whole(work: Callable[[], _T]) -> _T:
    """A cancel waits for it, since it must have ended before its file is closed."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])

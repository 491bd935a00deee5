"""Channels that both ends share: a WebSocket, a byte stream, and a pair within one process."""

import asyncio
from typing import Protocol

from aiohttp import ClientWebSocketResponse, WSMsgType

from tailroom.protocol import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from aiohttp.web import WebSocketResponse

POLL_PATH = "/v1/poll"
# A header, since proxies log URLs and the value is as good as a credential.
POLL_HEADER = "Tailroom-Connection"


class SocketChannel:
    def __init__(self, socket: "ClientWebSocketResponse | WebSocketResponse") -> None:
        self._socket = socket

    async def send(self, frame: frames.Frame) -> None:
        await self._socket.send_bytes(frames.encode(frame))

    async def receive(self) -> frames.Frame:
        message = await self._socket.receive()
        if message.type is not WSMsgType.BINARY:
            raise ConnectionResetError("the connection was closed")
        return frames.decode(message.data)

    async def close(self) -> None:
        try:
            async with asyncio.timeout(0.5):
                await self._socket.close()
        except TimeoutError:
            return  # Cancelling a close drops the connection, which is all that is left to do.


class Stream(Protocol):
    """Bytes in order. Reading and writing raise ConnectionError once the other end is gone."""

    async def write(self, data: bytes) -> None:
        """Takes its place in the order at once, and then waits if the other end is behind."""

    async def read(self) -> bytes: ...

    async def close(self) -> None: ...


class StreamChannel:
    """Each frame follows its length."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._buffer = bytearray()
        self._max_frame = frames.MAX_FRAME

    def allow(self, size: int | None) -> None:
        self._max_frame = size or frames.MAX_FRAME

    async def send(self, frame: frames.Frame) -> None:
        data = frames.encode(frame)
        await self._stream.write(len(data).to_bytes(4) + data)

    async def receive(self) -> frames.Frame:
        size = int.from_bytes(await self._take(4))
        if size > self._max_frame:
            raise ConnectionResetError("the peer sent a frame that is too large")
        return frames.decode(await self._take(size))

    async def close(self) -> None:
        await self._stream.close()

    async def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._buffer += await self._stream.read()
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data


class Waitable:
    """Something that readers and writers wait on, until it ends."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()
        self._why_ended = ""

    def end(self, why: str = "the connection was closed") -> None:
        self._why_ended = self._why_ended or why
        self._changed.set()

    async def _change(self) -> None:
        self._check()
        self._changed.clear()
        await self._changed.wait()

    def _check(self) -> None:
        if self._why_ended:
            raise ConnectionResetError(self._why_ended)


class BodyBuffer(Waitable):
    """Bytes that wait for the next HTTP request or response of a long-polling connection."""

    # Proxies limit the size of a body: nginx to 1 MiB.
    BODY = 256 << 10

    def __init__(self) -> None:
        super().__init__()
        self._data = bytearray()

    async def put(self, data: bytes) -> None:
        self._check()
        self._data += data
        self._changed.set()
        while len(self._data) > self.BODY:
            await self._change()

    async def take(self) -> bytes:
        while not self._data:
            await self._change()
        data = bytes(self._data[: self.BODY])
        del self._data[: self.BODY]
        self._changed.set()
        return data


class _MemoryChannel:
    other: "_MemoryChannel"

    def __init__(self) -> None:
        self._inbox: asyncio.Queue[frames.Frame | None] = asyncio.Queue()
        self._has_space = asyncio.Event()
        self._closed = False

    async def send(self, frame: frames.Frame) -> None:
        while self.other._inbox.qsize() > 8 and not self._closed:
            self.other._has_space.clear()
            await self.other._has_space.wait()
        if self._closed:
            raise ConnectionResetError("the relay in this process has stopped")
        self.other._inbox.put_nowait(frame)

    async def receive(self) -> frames.Frame:
        frame = None if self._closed else await self._inbox.get()
        if frame is None:
            raise ConnectionResetError("the relay in this process has stopped")
        self._has_space.set()
        return frame

    async def close(self) -> None:
        for end in (self, self.other):
            end._closed = True
            end._inbox.put_nowait(None)
            end._has_space.set()


def memory_pair() -> tuple[frames.Channel, frames.Channel]:
    one, other = _MemoryChannel(), _MemoryChannel()
    one.other, other.other = other, one
    return one, other

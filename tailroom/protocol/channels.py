"""Channels that both ends share: a WebSocket, a byte stream, and a pair within one process."""

import asyncio
from collections.abc import Callable
from typing import Protocol, cast

from aiohttp import ClientWebSocketResponse, WSMsgType

from tailroom.protocol import frames, packing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from aiohttp.web import WebSocketResponse

POLL_PATH = "/v1/poll"
# A header, since proxies log URLs and the value is as good as a credential.
POLL_HEADER = "Tailroom-Connection"
_LOOPBACK = ("127.", "::1", "::ffff:127.")


class WireChannel(frames.Channel):
    """A channel to another process."""

    def __init__(self) -> None:
        # Called as bytes arrive, which on a slow link is long before their frame has.
        self.on_bytes: Callable[[], None] = lambda: None
        self._max_frame = frames.MAX_FRAME
        self._packs = True

    def allow(self, size: int | None) -> None:
        self._max_frame = size or frames.MAX_FRAME

    def _encode(self, frame: frames.Frame) -> bytes:
        return frames.encode(packing.pack(frame) if self._packs else frame)

    def _decode(self, data: bytes) -> frames.Frame:
        frame = frames.decode(data)
        return packing.unpack(frame, self._max_frame) if isinstance(frame, frames.Packed) else frame


class _Tap(asyncio.Protocol):
    """Stands before aiohttp's protocol, which tells only of whole messages."""

    def __init__(self, inner: asyncio.Protocol, channel: WireChannel) -> None:
        self._inner, self._channel = inner, channel

    def data_received(self, data: bytes) -> None:
        self._channel.on_bytes()
        self._inner.data_received(data)

    def eof_received(self) -> bool | None:
        return self._inner.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._inner.connection_lost(exc)

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()


class SocketChannel(WireChannel):
    """It packs nothing if both ends hold one loopback connection, with no tunnel between them."""

    def __init__(
        self,
        socket: "ClientWebSocketResponse | WebSocketResponse",
        transport: asyncio.Transport | None,
    ) -> None:
        super().__init__()
        if not transport or transport.is_closing():
            raise ConnectionResetError("the connection was closed")
        self._socket, self._ports = socket, _loopback_ports(transport)
        transport.set_protocol(_Tap(cast("asyncio.Protocol", transport.get_protocol()), self))

    async def send(self, frame: frames.Frame) -> None:
        if isinstance(frame, frames.Ping | frames.Pong):
            frame.ports = self._ports
        await self._socket.send_bytes(self._encode(frame))

    async def receive(self) -> frames.Frame:
        message = await self._socket.receive()
        if message.type is not WSMsgType.BINARY:
            raise ConnectionResetError("the connection was closed")
        frame = self._decode(message.data)
        if isinstance(frame, frames.Ping | frames.Pong):
            self._packs = not self._ports or frame.ports != self._ports
        return frame

    async def close(self) -> None:
        try:
            async with asyncio.timeout(0.5):
                await self._socket.close()
        except TimeoutError:
            return  # Cancelling a close drops the connection, which is all that is left to do.


def _loopback_ports(transport: asyncio.Transport) -> list[int]:
    ends = [transport.get_extra_info(name) for name in ("sockname", "peername")]
    is_loopback = all(isinstance(end, tuple) and end[0].startswith(_LOOPBACK) for end in ends)
    return sorted(end[1] for end in ends) if is_loopback else []


class Stream(Protocol):
    """Bytes in order. Reading and writing raise ConnectionError once the other end is gone."""

    async def write(self, data: bytes) -> None:
        """Takes its place in the order at once, and then waits if the other end is behind."""

    async def read(self) -> bytes: ...

    async def close(self) -> None: ...


class StreamChannel(WireChannel):
    """Each frame follows its length."""

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self._stream = stream
        self._buffer = bytearray()

    async def send(self, frame: frames.Frame) -> None:
        data = self._encode(frame)
        await self._stream.write(len(data).to_bytes(4) + data)

    async def receive(self) -> frames.Frame:
        size = int.from_bytes(await self._take(4))
        if size > self._max_frame:
            raise ConnectionResetError("the peer sent a frame that is too large")
        return self._decode(await self._take(size))

    async def close(self) -> None:
        await self._stream.close()

    async def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._buffer += await self._stream.read()
            self.on_bytes()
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

    async def take(self, size: int = BODY) -> bytes:
        while not self._data:
            await self._change()
        data = bytes(self._data[:size])
        del self._data[:size]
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

"""Channels that both ends share: a WebSocket, and a pair within one process."""

import asyncio

from aiohttp import ClientWebSocketResponse, WSMsgType

from tailroom import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from aiohttp.web import WebSocketResponse


class SocketChannel:
    def __init__(self, socket: "ClientWebSocketResponse | WebSocketResponse") -> None:
        self._socket = socket

    async def send(self, frame: wire.Frame) -> None:
        await self._socket.send_bytes(wire.encode(frame))

    async def receive(self) -> wire.Frame:
        message = await self._socket.receive()
        if message.type is not WSMsgType.BINARY:
            raise ConnectionResetError("the connection was closed")
        return wire.decode(message.data)

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self._socket.close(), 0.5)
        except TimeoutError:
            return  # Cancelling a close drops the connection, which is all that is left to do.


class _MemoryChannel:
    other: "_MemoryChannel"

    def __init__(self) -> None:
        self._inbox: asyncio.Queue[wire.Frame | None] = asyncio.Queue()
        self._has_space = asyncio.Event()
        self._closed = False

    async def send(self, frame: wire.Frame) -> None:
        while self.other._inbox.qsize() > 8 and not self._closed:
            self.other._has_space.clear()
            await self.other._has_space.wait()
        if self._closed:
            raise ConnectionResetError("the relay in this process has stopped")
        self.other._inbox.put_nowait(frame)

    async def receive(self) -> wire.Frame:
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


def memory_pair() -> tuple[wire.Channel, wire.Channel]:
    one, other = _MemoryChannel(), _MemoryChannel()
    one.other, other.other = other, one
    return one, other

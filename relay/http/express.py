"""A short way for a connection that posts again and again. aiohttp's own costs as much as a post.

Nothing is parsed here. A request is taken only if its head is, byte for byte and but for its
length, the one that aiohttp has just read. Anything else goes the usual way.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from aiohttp import HttpVersion11, web

from tailroom.platform.tasks import Tasks
from tailroom.relay.http import errors

# Takes a body, and gives the answer's status and JSON.
Handler = Callable[[bytes], Awaitable[tuple[int, bytes]]]

_LENGTH = re.compile(rb"[1-9][0-9]{0,3}")
_SPECIAL = ("Expect", "Transfer-Encoding", "Upgrade")
# aiohttp closes a connection on which it has seen no request for long.
_LIFETIME = 60.0
_ANSWER = b"HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n%sContent-Length: %d\r\n\r\n%s"

_REASONS = {each.value: each.phrase.encode() for each in HTTPStatus}

_answering = Tasks()


class Lane:
    """Stands between one connection and aiohttp, which gets its bytes through `feed`."""

    def __init__(self, protocol: web.RequestHandler, feed: Callable[[bytes], None]) -> None:
        self._protocol, self._feed = protocol, feed
        # The bytes that aiohttp got and that were no answered post. At 0 it is between requests.
        self._fed = 0
        self._handler: Handler | None = None
        self._before = self._after = self._held = b""
        self._until = 0.0
        self._is_busy = False

    def learn(self, request: web.Request, handler: Handler) -> None:
        """Call it just before answering a request whose body was read."""
        usual = request.keep_alive and request.version == HttpVersion11
        if not usual or any(name in request.headers for name in _SPECIAL):
            return
        path = request.raw_path.encode(errors="surrogateescape")
        fields = [b"%s: %s\r\n" % field for field in request.raw_headers]
        head = b"POST %s HTTP/1.1\r\n%s\r\n" % (path, b"".join(fields))
        if length := re.search(rb"(?i)\r\ncontent-length: ([0-9]+)", head):
            self._before, self._after = head[: length.start(1)], head[length.end(1) :]
            self._fed -= len(head) + int(length[1])
            self._handler, self._until = handler, time.monotonic() + _LIFETIME

    def receive(self, data: bytes) -> None:
        data, self._held = self._held + data, b""
        if self._is_busy:
            self._held = data
            if self._protocol.transport and len(data) > 1 << 16:
                self._protocol.transport.pause_reading()
        elif not (self._handler and self._take(data, self._handler)):
            self._fed += len(data)
            self._feed(data)

    def _take(self, data: bytes, handler: Handler) -> bool:
        if self._fed or self._protocol.writing_paused or time.monotonic() > self._until:
            return False
        length = _LENGTH.match(data, len(self._before)) if data.startswith(self._before) else None
        if not length or not data.startswith(self._after, length.end()):
            return False
        start = length.end() + len(self._after)
        end = start + int(length[0])
        if len(data) < end:
            self._held = data
        else:
            self._held, self._is_busy = data[end:], True
            _answering.start(self._answer(handler, data[start:end]))
        return True

    async def _answer(self, handler: Handler, body: bytes) -> None:
        try:
            (status, answer), extra = await handler(body), b""
        except Exception as error:  # noqa: BLE001 - as the middleware does
            status, answer, headers = errors.answer_for(error)
            extra = "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode()
        self._is_busy = False
        transport: asyncio.Transport | None = self._protocol.transport
        if transport and not transport.is_closing():
            transport.write(_ANSWER % (status, _REASONS[status], extra, len(answer), answer))
            if self._held:
                transport.resume_reading()
                self.receive(b"")

"""Accepting connections, each of which must show a credential in time.

The relay accepts them itself, so that the deadline and the count cover a TLS handshake too.
"""

import asyncio
import contextlib
import errno
import logging
import socket
import ssl
from collections.abc import Iterator
from typing import Any, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from tailroom.errors import explain
from tailroom.platform import event_loop, unix_socket
from tailroom.platform.tasks import Tasks
from tailroom.relay.http.addresses import TrustedProxies
from tailroom.relay.limits import UnauthenticatedPool
from tailroom.relay.rooms import audit

log = logging.getLogger("tailroom")

_BACKLOG = 4096
_LATE = (
    b'{"code":"timeout","error":"no request with a credential came in time",'
    b'"remedy":"connect again, and send the request at once"}\n'
)
_TIMED_OUT = (
    b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: application/json\r\n"
    b"Content-Length: %d\r\n\r\n%s" % (len(_LATE), _LATE)
)


class _Quiet(logging.LoggerAdapter[logging.Logger]):
    """Hang-ups and malformed requests are the sender's trouble. Their text may hold a token."""

    def log(self, level: int, msg: object, *args: object, **options: Any) -> None:
        theirs = (HttpProcessingError, web.RequestPayloadError, ConnectionResetError)
        if not isinstance(options.get("exc_info"), theirs):
            super().log(level, msg, *args, **options)


class IncomingConnection(web.RequestHandler):
    def __init__(
        self, server: web.Server, unauthenticated: UnauthenticatedPool, peer: dict[str, int] | None
    ) -> None:
        loop, quiet = asyncio.get_running_loop(), cast("logging.Logger", _Quiet(log))
        no_log: Any = None
        super().__init__(server, loop=loop, access_log=no_log, logger=quiet, auto_decompress=False)
        self.unauthenticated = unauthenticated
        # The process at the other end of a Unix socket.
        self.peer = peer
        self.address = ""
        # Set if the other end is a trusted proxy.
        self.proxies: TrustedProxies | None = None
        self.is_trusted = self.was_answered = False
        self.opening: asyncio.Task[None] | None = None
        # The bytes that it may still send before it has shown a credential.
        self.allowance: int | None = None

    def data_received(self, data: bytes) -> None:
        if self.allowance is not None and self.transport:
            self.allowance -= len(data)
            if self.allowance < 0:
                self.transport.abort()
                return
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        self.unauthenticated.leave(self.turn_away)
        super().connection_lost(exc)

    def client_of(self, request: web.Request) -> str:
        if not self.proxies:
            return self.address
        return self.proxies.client(self.address, request.headers.getall("X-Forwarded-For", []))

    def turn_away(self) -> None:
        if self.opening:
            self.opening.cancel()
        elif transport := self.transport:
            # A client that keeps its connection would take this for its next request's answer.
            if not self.was_answered and not transport.is_closing():
                transport.write(_TIMED_OUT)
            transport.close()
            asyncio.get_running_loop().call_later(0.5, transport.abort)


def connection_of(request: web.Request) -> IncomingConnection | None:
    return request.protocol if isinstance(request.protocol, IncomingConnection) else None


@contextlib.contextmanager
def as_stranger(request: web.Request) -> Iterator[None]:
    """Within it, a connection that has shown no credential counts as one, and has its deadline."""
    if (connection := connection_of(request)) and not connection.is_trusted:
        connection.unauthenticated.enter(connection.turn_away)
    try:
        yield
    finally:
        if connection:
            connection.unauthenticated.leave(connection.turn_away)


@web.middleware
async def limit_unauthenticated(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Handlers check credentials themselves. Between requests, a stranger's time runs again."""
    connection = connection_of(request)
    if connection:
        audit.address.set(connection.client_of(request))
    if not connection or connection.is_trusted:
        return await handler(request)
    connection.unauthenticated.leave(connection.turn_away)
    connection.was_answered = True
    try:
        return await handler(request)
    finally:
        if not connection.is_trusted and connection.transport:
            connection.unauthenticated.enter(connection.turn_away)


class Acceptor:
    def __init__(
        self,
        server: web.Server,
        unauthenticated: UnauthenticatedPool,
        tls: ssl.SSLContext | None,
        proxies: TrustedProxies,
    ) -> None:
        self._proxies = proxies
        self._server, self._unauthenticated, self._tls = server, unauthenticated, tls
        self.tasks = Tasks()

    async def accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        loop, pending = asyncio.get_running_loop(), asyncio.Event()
        while True:
            await self._unauthenticated.vacancy()
            try:
                accepted, remote = listener.accept()
            except BlockingIOError:
                pending.clear()
                event_loop.on_readable(listener.fileno(), pending.set)
                try:
                    await pending.wait()
                finally:
                    event_loop.off_readable(listener.fileno(), loop)
            except OSError as error:
                if error.errno != errno.ECONNABORTED:
                    log.warning("cannot accept a connection: %s", explain(error))
                    await asyncio.sleep(1)
            else:
                peer = unix_socket.peer(accepted)
                connection = IncomingConnection(self._server, self._unauthenticated, peer)
                host = remote[0] if isinstance(remote, tuple) else ""
                connection.address, is_proxy = self._proxies.peer(host)
                connection.proxies = self._proxies if is_proxy else None
                connection.opening = self.tasks.start(self._open(accepted, connection))
                self._unauthenticated.enter(connection.turn_away)

    async def _open(self, accepted: socket.socket, connection: IncomingConnection) -> None:
        loop = asyncio.get_running_loop()
        try:
            await loop.connect_accepted_socket(lambda: connection, accepted, ssl=self._tls)
        except OSError:
            self._unauthenticated.leave(connection.turn_away)
        finally:
            connection.opening = None


@contextlib.contextmanager
def tcp(host: str, port: int) -> Iterator[socket.socket]:
    """An empty host is all interfaces, of both families."""
    both = host in ("", "::") and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    with socket.create_server(
        (host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=both
    ) as listener:
        yield listener


def unix(path: str) -> contextlib.AbstractContextManager[socket.socket]:
    return unix_socket.listening(path, _BACKLOG)

"""HTTP to one of the relay's URLs: a WebSocket or, where none gets through, long-polling."""

import asyncio
import os
import socket
from dataclasses import dataclass
from functools import cache, partial

import aiohttp

from tailroom.bridge.transport import long_poll
from tailroom.bridge.transport.types import Candidate, Connection
from tailroom.errors import TailroomError, explain
from tailroom.platform import network, trust
from tailroom.protocol import frames, proxies
from tailroom.protocol.channels import SocketChannel, StreamChannel

_TIMEOUT = 6.0
# Some proxies leave an upgrade hanging, or pass it and then hold back the stream.
_UPGRADE_TIMEOUT = 3.0
# Loading the trust store would hold up the event loop at each try.
_system_context = cache(trust.system_context)


def candidates(url: str, fingerprint: str) -> list[Candidate]:
    targets = [_Target(url, fingerprint, proxy) for proxy in proxies.to_try(url)]
    return [Candidate("direct", target.name, target.connect) for target in targets]


class _OwnedChannel(SocketChannel):
    def __init__(
        self,
        socket: aiohttp.ClientWebSocketResponse,
        transport: asyncio.Transport | None,
        http: aiohttp.ClientSession,
    ) -> None:
        super().__init__(socket, transport)
        self._http = http

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            await self._http.close()


@dataclass
class _Target:
    url: str
    fingerprint: str
    proxy: str | None

    @property
    def name(self) -> str:
        return proxies.describe(self.url, self.proxy)

    async def connect(self, may_poll: bool = True) -> Connection:
        try:
            async with asyncio.timeout(_TIMEOUT):
                try:
                    return await self._websocket()
                except (
                    aiohttp.WSServerHandshakeError,
                    aiohttp.ServerDisconnectedError,
                    ConnectionResetError,
                    TimeoutError,
                ):
                    if not may_poll:
                        raise
                    return await self._polling()
        except (aiohttp.ClientError, OSError, ValueError, TailroomError) as error:
            raise ConnectionError(_describe(error)) from None

    async def _websocket(self) -> Connection:
        transport = None

        async def note_transport(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            nonlocal transport
            response = await send(request)
            transport = response.connection.transport if response.connection else None
            return response

        # Without a pin a proxy may read the stream, and only a whole exchange shows that it passes.
        headers = {frames.EARLY_HEADER: "1"} if self.fingerprint else {}
        http, base = self._session(note_transport)
        try:
            async with asyncio.timeout(_UPGRADE_TIMEOUT):
                socket = await http.ws_connect(
                    base + frames.PATH, headers=headers, max_msg_size=frames.MAX_FRAME
                )
                channel = _OwnedChannel(socket, transport, http)
                connection = Connection(channel, "direct", self.url, "websocket")
                await connection.exchange_versions()
        except BaseException:
            await http.close()
            raise
        return connection

    async def _polling(self) -> Connection:
        channel = StreamChannel(await long_poll.connect(*self._session()))
        upgrade = Candidate("direct", self.name, partial(self.connect, may_poll=False))
        return Connection(channel, "direct", self.url, "polling", upgrade)

    def _session(
        self, *middlewares: aiohttp.ClientMiddlewareType
    ) -> tuple[aiohttp.ClientSession, str]:
        connector: aiohttp.BaseConnector
        base, proxy = self.url, proxies.checked(self.proxy)
        if self.url.startswith("unix:"):
            connector, base = aiohttp.UnixConnector(self.url[5:]), "http://localhost"
        elif not self.fingerprint:
            connector = aiohttp.TCPConnector(ssl=_system_context())
        elif self.url.startswith("https://"):
            pin = aiohttp.Fingerprint(bytes.fromhex(self.fingerprint))
            connector = aiohttp.TCPConnector(ssl=pin)
        else:
            # aiohttp would ignore the pin.
            raise ValueError("a pinned certificate needs https")
        forever = aiohttp.ClientTimeout()
        http = aiohttp.ClientSession(
            connector=connector, proxy=proxy, timeout=forever, middlewares=middlewares
        )
        return http, base


def _is_mismatch(error: BaseException | None) -> bool:
    """After one, aiohttp asks for the peer's address, which fails if the peer has hung up."""
    while error and not isinstance(error, aiohttp.ServerFingerprintMismatch):
        error = error.__context__
    return error is not None


def _describe(error: Exception) -> str:
    """aiohttp's own words can hold a proxy's password."""
    if _is_mismatch(error):
        return (
            "it is another machine: its certificate is not the relay's (behind a tunnel that ends "
            "TLS, the host needs --no-pin)"
        )
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return f"its certificate is not trusted: {explain(error.certificate_error)}"
        case aiohttp.ClientSSLError():
            return "it does not speak TLS"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status}"
        case aiohttp.ClientResponseError():
            return f"it answered {error.status}"
        case aiohttp.ClientConnectorError() if isinstance(error.os_error, socket.gaierror):
            return "its name is not known"
        case TimeoutError():
            return "no answer"
        case OSError(errno=int(number)):
            return os.strerror(number).lower() + network.advice(error)
        case aiohttp.InvalidURL():
            return "that is not a usable URL"
    return explain(error)

"""A WebSocket over TLS, to a relay that shows the pinned certificate."""

import aiohttp

from tailroom import wire
from tailroom.bridge.routes import Connection
from tailroom.channels import SocketChannel
from tailroom.errors import explain

_CONNECT_TIMEOUT = 5.0


class _OwnedChannel(SocketChannel):
    def __init__(
        self, socket: aiohttp.ClientWebSocketResponse, http: aiohttp.ClientSession
    ) -> None:
        super().__init__(socket)
        self._http = http

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            await self._http.close()


async def dial(address: wire.Address) -> Connection:
    """Raises ConnectionError, saying what each URL did."""
    failures = []
    for url in address.urls:
        try:
            return Connection(await _connect(url, address.fingerprint), "direct", url)
        except aiohttp.ServerFingerprintMismatch:
            failures.append(f"{url} is another machine: its certificate is not the relay's")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            failures.append(f"{url}: {explain(error)}")
    raise ConnectionError("; ".join(failures))


async def _connect(url: str, fingerprint: str) -> wire.Channel:
    # aiohttp ignores a pin on a plain URL.
    if fingerprint and not url.startswith("https://"):
        raise ValueError("a pinned certificate needs https")
    pin = aiohttp.Fingerprint(bytes.fromhex(fingerprint)) if fingerprint else True
    http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_CONNECT_TIMEOUT))
    try:
        socket = await http.ws_connect(url + wire.PATH, ssl=pin, max_msg_size=wire.MAX_FRAME)
    except BaseException:
        await http.close()
        raise
    return _OwnedChannel(socket, http)

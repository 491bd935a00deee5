"""Requests to a smalltoak server."""

import socket
import ssl
from typing import Any, TypeVar

import aiohttp
import msgspec

from tailroom import smalltoak
from tailroom.errors import TailroomError, explain
from tailroom.platform import environment, network, trust

_T = TypeVar("_T")
_REFUSALS = (400, 403, 413, 422)


class _Listed(msgspec.Struct, rename={"sender": "from"}):
    """A server stores what it is sent, and one odd message must not stop the rest."""

    id: int
    sender: Any = None
    text: Any = None
    ts: Any = None


def _usable(listed: _Listed) -> smalltoak.WireMessage:
    sender, text = str(listed.sender or "unknown"), "" if listed.text is None else str(listed.text)
    return smalltoak.WireMessage(sender, text, id=listed.id, ts=str(listed.ts))


class Client:
    """Raises ConnectionError for what may pass, and TailroomError for what will not."""

    def __init__(self, url: str, room: str, cert_file: str) -> None:
        self.url = url
        self.sender = f"bridge-{socket.gethostname()}"
        self._room = room
        token = environment.required(smalltoak.TOKEN_VARIABLE, "--smalltoak-url")
        checked = _trusting(cert_file) if cert_file else trust.system_context()
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=checked),
            headers={"Authorization": f"Bearer {token}"},
            timeout=aiohttp.ClientTimeout(sock_connect=5, sock_read=10),
        )

    async def close(self) -> None:
        await self._http.close()

    async def latest(self, count: int | None) -> list[smalltoak.WireMessage]:
        query = {"to": self._room} | ({"last": str(count)} if count else {})
        found = await self._request("GET", list[_Listed], params=query)
        return sorted(map(_usable, found), key=lambda message: message.id)

    async def post(self, sender: str, text: str) -> int:
        body = {"from": sender, "to": self._room, "text": text}
        # As UTF-8: escapes would double the size of some scripts, and servers limit a body.
        data = aiohttp.BytesPayload(msgspec.json.encode(body), content_type="application/json")
        return (await self._request("POST", _Listed, data=data)).id

    async def _request(self, method: str, shape: type[_T], **options: Any) -> _T:
        try:
            async with self._http.request(
                method, self.url + smalltoak.PATH, allow_redirects=False, **options
            ) as response:
                status, body = response.status, await response.read()
        except aiohttp.ClientConnectorCertificateError:
            raise TailroomError(
                f"the certificate of {self.url} is not trusted; give its PEM with --cert-file",
                "bad_certificate",
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise ConnectionError(f"{self.url}: {explain(error)}{network.advice(error)}") from None
        if status == 401:
            raise TailroomError(
                f"{self.url} refused the token; check SMALLTOAK_TOKEN", "unauthorized"
            )
        if status in _REFUSALS:
            raise TailroomError(f"{self.url} answered {status}: {body[:300]!r}", "refused")
        if status >= 300:
            raise ConnectionError(f"{self.url} answered {status}")
        try:
            return msgspec.json.decode(body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ConnectionError(f"{self.url} does not answer as smalltoak: {error}") from None


def _trusting(cert_file: str) -> ssl.SSLContext:
    """As in smalltoak's own clients: this is the only root, and names are not checked."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    try:
        context.load_verify_locations(cert_file)
    except OSError as error:
        raise TailroomError(
            f"cannot use {cert_file} ({explain(error)}); --cert-file takes a PEM certificate",
            "bad_certificate",
        ) from None
    return context

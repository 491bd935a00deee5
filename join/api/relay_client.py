"""A blocking client of the HTTP API. It uses http.client, since aiohttp is slow to import."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import http.client
import json
import os
import re
import ssl
import time
from functools import cached_property
from urllib.parse import quote, unquote, urlencode, urlsplit

from tailroom.errors import TailroomError, explain
from tailroom.join.api.relay_answers import RelayJson, UploadJson
from tailroom.platform import trust, unix_socket
from tailroom.protocol import proxies
from tailroom.state import sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    _Json = TypeVar("_Json", bound=RelayJson)

_CONNECT, _ANSWER = 4.0, 30.0
# Seconds of trying again, once the relay has been reached. That outlasts a restart.
_PATIENCE = 30.0
# Seconds that a relay may take to check a whole file.
_CHECK = 120.0
_PASSING = (429, 502, 503, 504)


class RelayClient:
    """Requests about one room. Each may be sent twice, so each must be safe to repeat."""

    def __init__(self, urls: list[str], fingerprint: str, token: str, room: str) -> None:
        self.room, self._fingerprint, self._token = room, fingerprint, token
        self._path = f"/v1/rooms/{quote(room, safe='', errors='replace')}"
        self._routes = [(url, proxy) for url in urls for proxy in proxies.to_try(url)]
        self._was_reached = False

    @classmethod
    def from_environment(cls, token: str, room: str) -> RelayClient:
        urls = os.environ.get("TAILROOM_URL", "").split()
        fingerprint = os.environ.get("TAILROOM_FINGERPRINT", "").strip().replace(":", "").lower()
        scheme = "https://|unix:" if fingerprint else "https?://|unix:"
        if not re.fullmatch(r"[!-~]+", token):
            problem = "TAILROOM_TOKEN is not a token"
        elif not re.fullmatch(r"([0-9a-f]{64})?", fingerprint):
            problem = "TAILROOM_FINGERPRINT is not a SHA-256 fingerprint"
        elif not urls or not all(re.match(scheme, url) for url in urls):
            problem = "TAILROOM_TOKEN is set, so TAILROOM_URL must hold the relay's https:// URL"
        else:
            return cls(urls, fingerprint, token, room)
        raise TailroomError(f"{problem}; `tailroom invite ROOM NAME --token` prints it", "usage")

    def get(self, part: str, shape: type[_Json], wait: float = 0, **query: object) -> _Json:
        query |= {"wait": f"{wait:.3f}"} if wait else {}
        return shape(self._ask("GET", f"{part}?{urlencode(query)}", None, wait))

    def post(self, part: str, shape: type[_Json], **body: object) -> _Json:
        data = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        return shape(self._ask("POST", part, data, 0))

    def put(self, part: str, data: bytes) -> UploadJson:
        return UploadJson(self._ask("PUT", part, data, _CHECK))

    def get_bytes(self, part: str, span: range, wait: float, is_patient: bool) -> bytes:
        """Unless `is_patient`, it is tried once."""
        asked = f"{part}?wait={wait:.3f}"
        data: bytes = self._ask("GET", asked, None, wait, span, _PATIENCE * is_patient)
        return data

    @property
    def key(self) -> str:
        """Tells this seat in this room from any other, and gives away neither."""
        return hashlib.sha256(f"{self._token} {self._path}".encode()).hexdigest()[:12]

    def _ask(
        self,
        method: str,
        part: str,
        body: bytes | None,
        wait: float,
        span: range | None = None,
        patience: float = _PATIENCE,
    ) -> Any:
        give_up, pause = None, 0.1
        while True:
            try:
                status, answer = self._exchange(method, part, body, wait, span)
                self._was_reached = True
                # A claim that is refused is an answer too.
                if (status < 300 and answer) or (status == 409 and "granted" in answer):
                    return answer
                failure = _refusal(status, answer)
                if status not in _PASSING:
                    raise failure
            except (OSError, http.client.HTTPException) as error:
                failure = TailroomError(
                    f"the relay is out of reach: {explain(error)}", "unreachable"
                )
            give_up = give_up or time.monotonic() + patience
            if not self._was_reached or time.monotonic() >= give_up:
                raise failure
            time.sleep(pause := min(2 * pause, 2))

    def _exchange(
        self, method: str, part: str, body: bytes | None, wait: float, span: range | None
    ) -> tuple[int, Any]:
        connection, prefix = self._connect()
        with contextlib.closing(connection):
            connection.sock.settimeout(wait + _ANSWER)
            headers = {"Authorization": f"Bearer {self._token}"}
            headers |= {"Range": f"bytes={span.start}-{span.stop - 1}"} if span else {}
            connection.request(method, prefix + self._path + part, body, headers)
            response = connection.getresponse()
            if span and response.status < 300 and response.length == len(span):
                return response.status, response.read()
            try:
                answer = json.loads(response.read())
            except ValueError:
                answer = None
            return response.status, answer if isinstance(answer, dict) else {}

    def _connect(self) -> tuple[http.client.HTTPConnection, str]:
        """By the first route that works, which is tried first from then on."""
        failures = []
        for url, proxy in (routes := self._routes):
            try:
                connection = self._open(url, proxy)
            except (OSError, ValueError, http.client.HTTPException) as error:
                failures.append(
                    f"{proxies.describe(url, proxy)}: {_why(error)}{sandbox.hint(error)}"
                )
            else:
                self._routes = sorted(routes, key=lambda route: route != (url, proxy))
                return connection, "" if url.startswith("unix:") else urlsplit(url).path.rstrip("/")
        raise ConnectionError("; ".join(failures))

    def _open(self, url: str, proxy: str | None) -> http.client.HTTPConnection:
        """Connected and checked, so that the token goes to no other machine."""
        with contextlib.ExitStack() as failing:
            relay, first = urlsplit(url), urlsplit(proxies.checked(proxy) or url)
            host = first.hostname or "localhost"
            port = first.port or (443 if first.scheme == "https" else 80)
            connection = (
                http.client.HTTPSConnection(host, port, timeout=_CONNECT, context=self._context)
                if relay.scheme == "https"
                else http.client.HTTPConnection(host, port, timeout=_CONNECT)
            )
            failing.callback(connection.close)
            if proxy:
                login = f"{unquote(first.username or '')}:{unquote(first.password or '')}"
                basic = {
                    "Proxy-Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"
                }
                connection.set_tunnel(relay.netloc, headers=basic if first.username else None)
            if relay.scheme == "unix":
                connection.sock = unix_socket.new()
                connection.sock.connect(url.removeprefix("unix:"))
            else:
                connection.connect()
            if self._fingerprint and isinstance(connection.sock, ssl.SSLSocket):
                shown = hashlib.sha256(connection.sock.getpeercert(binary_form=True) or b"")
                if shown.hexdigest() != self._fingerprint:
                    raise ConnectionError(
                        "it is another machine: its certificate is not the relay's"
                    )
            failing.pop_all()
        return connection

    @cached_property
    def _context(self) -> ssl.SSLContext:
        if not self._fingerprint:
            return trust.system_context()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


def _refusal(status: int, answer: dict[str, str]) -> TailroomError:
    if answer.keys() >= {"error", "remedy", "code"}:
        return TailroomError(f"{answer['error']}; {answer['remedy']}", answer["code"])
    return TailroomError(
        f"the server answered {status}, and not as a relay does; check TAILROOM_URL", "unreachable"
    )


def _why(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); set TAILROOM_FINGERPRINT"
    return explain(error)

"""One connection to a broker: paho, driven by the event loop."""

import asyncio
import contextlib
import os
import secrets
import socket
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from tailroom.errors import explain
from tailroom.mqtt import broker_url
from tailroom.platform import event_loop, network, trust
from tailroom.platform.threads import in_thread

_KEEPALIVE = 5
_TIMEOUT = 5.0
_READS_AT_ONCE = 64


class LoginRefusedError(ConnectionError):
    pass


class BrokerClient:
    """Everything goes at QoS 0: a broker loses messages at any QoS, so the stream sends again."""

    def __init__(self, url: str) -> None:
        self.on_message: Callable[[bytes], None] = lambda _: None
        # Its result says why the connection ended.
        self.ended: asyncio.Future[str] = asyncio.Future()
        self._url = broker_url.with_password(url, os.environ)
        self._loop = asyncio.get_running_loop()
        self._socket: Any = None
        self._answers: asyncio.Queue[list[ReasonCode]] = asyncio.Queue()
        self._arrived: list[bytes] = []
        self._drained = asyncio.Event()
        self._drained.set()
        name = f"tailroom{secrets.token_hex(7)}"
        self._paho = paho.Client(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
        self._paho.on_message = lambda _, __, message: self._arrived.append(bytes(message.payload))
        self._paho.on_connect = lambda *args: self._answers.put_nowait([args[3]])
        self._paho.on_subscribe = lambda *args: self._answers.put_nowait(args[3])

    async def connect(self, topics: list[str], will: tuple[str, bytes] | None = None) -> None:
        """The broker sends the `will` when this connection ends, however it ends."""
        if will:
            self._paho.will_set(*will)
        try:
            async with asyncio.timeout(_TIMEOUT):
                await in_thread(self._dial)
                self._attach()
                [verdict] = await self._answer()
                if verdict.is_failure:
                    raise LoginRefusedError(self._refusal(verdict))
                self._paho.subscribe([(topic, 0) for topic in topics])
                if any(each.is_failure for each in await self._answer()):
                    raise ConnectionError("the broker does not allow the topics under tailroom/")
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | ValueError):
                why = "no answer" if isinstance(error, TimeoutError) else explain(error)
                kind = type(error) if isinstance(error, LoginRefusedError) else ConnectionError
                raise kind(why + network.advice(error)) from None
            raise

    def publish(self, topic: str, payload: bytes) -> None:
        if not self.ended.done():
            self._after(self._paho.publish(topic, payload).rc)

    async def drain(self) -> None:
        await self._drained.wait()

    def close(self, why: str = "the connection was closed") -> None:
        if self.ended.done():
            return
        self.ended.set_result(why)
        self._answers.put_nowait([])
        self._drained.set()
        if self._socket:
            self._timer.cancel()
            event_loop.off_readable(self._descriptor, self._loop)
            event_loop.off_writable(self._descriptor, self._loop)
            self._socket.close()

    def _dial(self) -> None:
        parts = urlsplit(self._url)
        if parts.username:
            password: Any = parts.password and unquote_to_bytes(parts.password)
            self._paho.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            self._paho.tls_set_context(trust.system_context())
        self._paho.connect(*broker_url.endpoint(self._url), keepalive=_KEEPALIVE)

    def _attach(self) -> None:
        self._socket = self._paho.socket()
        if not self._socket:
            raise ConnectionResetError("the broker closed the connection")
        self._descriptor = self._socket.fileno()
        self._timer = self._loop.call_soon(self._keep_alive)
        self._paho.on_socket_close = lambda *_: self.close("the broker closed the connection")
        event_loop.on_readable(self._descriptor, self._read)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    async def _answer(self) -> list[ReasonCode]:
        if not (codes := await self._answers.get()):
            raise ConnectionResetError(self.ended.result())
        return codes

    def _refusal(self, verdict: ReasonCode) -> str:
        remedy = f"give user:password in the URL, or the password in {broker_url.PASSWORD_VARIABLE}"
        return f"the broker refused the login ({verdict}); {remedy}"

    def _read(self) -> None:
        for _ in range(_READS_AT_ONCE):
            before = len(self._arrived)
            self._after(self._paho.loop_read())
            if self.ended.done() or len(self._arrived) == before:
                break
        if not self.ended.done():
            # TLS may hold bytes that the socket no longer announces.
            if isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
                self._loop.call_soon(self._read)
            # Brokers leave Nagle's algorithm on, so a delayed ACK would hold up their next message.
            if hasattr(socket, "TCP_QUICKACK"):
                with contextlib.suppress(OSError):
                    self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        arrived, self._arrived = self._arrived, []
        for payload in arrived:
            self.on_message(payload)

    def _keep_alive(self) -> None:
        self._timer = self._loop.call_later(_KEEPALIVE / 2, self._keep_alive)
        self._after(self._paho.loop_misc())

    def _after(self, code: int) -> None:
        if code or self.ended.done():
            self.close("the broker closed the connection")
        elif self._paho.want_write() and self._drained.is_set():
            self._drained.clear()
            event_loop.on_writable(self._descriptor, lambda: self._after(self._paho.loop_write()))
        elif not self._paho.want_write() and not self._drained.is_set():
            self._drained.set()
            event_loop.off_writable(self._descriptor, self._loop)

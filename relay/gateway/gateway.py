"""Serves the bridges that come through a broker, and stays connected to it."""

import asyncio
import contextlib
import secrets

import tenacity

from tailroom.channels import StreamChannel
from tailroom.mqtt import pipe, sequencing
from tailroom.mqtt.client import Client
from tailroom.mqtt.tls import TlsStream
from tailroom.relay import certificate
from tailroom.relay.hub import Hub
from tailroom.relay.session import serve_remote
from tailroom.tasks import Tasks

_HANDSHAKE = 10.0
_SILENCE = 30.0
_MAX_HANDSHAKES = 256


class Gateway:
    def __init__(self, hub: Hub, url: str, identity: str) -> None:
        self.client: Client | None = None
        self.problem: str | None = "connecting"
        self._hub, self._url = hub, url
        self._tls = certificate.server_context(identity)
        self._tls.num_tickets = 0
        self._fingerprint = certificate.fingerprint(identity)
        self._name = b""
        self._pipes: dict[bytes, pipe.Pipe] = {}
        self._handshakes: set[pipe.Pipe] = set()
        self._tasks = Tasks()

    async def run(self) -> None:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(ConnectionError),
            wait=tenacity.wait_random_exponential(0.05, max=2),
        )
        while True:
            await self._attend(await retrying(self._connect))

    async def _connect(self) -> Client:
        client, self._name = Client(self._url), secrets.token_bytes(pipe.NAME_SIZE)
        inboxes = [self._topic(pipe.RELAYS), self._topic(self._name.hex())]
        try:
            await client.connect(inboxes, (self._topic(pipe.BRIDGES), pipe.farewell(self._name)))
        except ConnectionError as error:
            self.problem = str(error)
            raise
        return client

    async def _attend(self, client: Client) -> None:
        self.client, self.problem = client, None
        client.on_message = lambda message: self._hear(client, message)
        try:
            while not (await asyncio.wait([client.ended], timeout=_SILENCE / 3))[0]:
                long_ago = asyncio.get_running_loop().time() - _SILENCE
                for each in self._pipes.values():
                    if each.heard < long_ago:
                        await each.close()
        finally:
            client.close()
            self.client, self.problem = None, client.ended.result()
            await self._tasks.stop()
        await asyncio.sleep(0.05)

    def _hear(self, client: Client, message: bytes) -> None:
        packet = sequencing.decode(message)
        if packet is None:
            return
        sender = packet.sender
        is_first = packet.chunk and not packet.seq and not packet.ack
        if is_first and sender not in self._pipes and len(self._handshakes) < _MAX_HANDSHAKES:
            inbox = self._topic(sender.hex())
            new = self._pipes[sender] = pipe.Pipe(self._name, lambda m: client.publish(inbox, m))
            self._handshakes.add(new)
            self._tasks.start(self._serve(new)).add_done_callback(lambda _: self._drop(sender))
        if sender in self._pipes:
            self._pipes[sender].hear(packet)
        elif packet.chunk and not is_first:
            client.publish(self._topic(sender.hex()), pipe.farewell(self._name))

    async def _serve(self, inner: pipe.Pipe) -> None:
        stream = TlsStream(inner, self._tls)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HANDSHAKE):
                await stream.shake_hands()
            self._handshakes.discard(inner)
            channel = StreamChannel(stream)
            await serve_remote(self._hub, channel, channel.allow)

    def _drop(self, sender: bytes) -> None:
        gone = self._pipes.pop(sender)
        gone.end()
        self._handshakes.discard(gone)

    def _topic(self, inbox: str) -> str:
        return pipe.topic(self._fingerprint, inbox)

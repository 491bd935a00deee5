"""Serves the bridges that come through a broker, and stays connected to it."""

import asyncio
import contextlib
import secrets

import tenacity

from tailroom.mqtt import byte_stream, retransmit
from tailroom.mqtt.client import BrokerClient
from tailroom.mqtt.tls import TlsStream
from tailroom.platform.tasks import Tasks
from tailroom.protocol.channels import StreamChannel
from tailroom.relay.http import certificate
from tailroom.relay.link.session import serve_remote
from tailroom.relay.rooms import audit
from tailroom.relay.rooms.registry import Registry

_HANDSHAKE = 10.0
_SILENCE = 30.0
_MAX_HANDSHAKES = 256


class Gateway:
    def __init__(self, registry: Registry, url: str, identity: str) -> None:
        self.client: BrokerClient | None = None
        self.problem: str | None = "connecting"
        self._registry, self._url = registry, url
        self._tls = certificate.server_context(identity)
        self._tls.num_tickets = 0
        self._fingerprint = certificate.fingerprint(identity)
        self._name = b""
        self._streams: dict[bytes, byte_stream.BrokerStream] = {}
        self._handshakes: set[byte_stream.BrokerStream] = set()
        self._tasks = Tasks()

    async def run(self) -> None:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(ConnectionError),
            wait=tenacity.wait_random_exponential(0.05, max=2),
        )
        while True:
            await self._attend(await retrying(self._connect))

    async def _connect(self) -> BrokerClient:
        client, self._name = BrokerClient(self._url), secrets.token_bytes(byte_stream.NAME_SIZE)
        inboxes = [self._topic(byte_stream.RELAYS), self._topic(self._name.hex())]
        try:
            await client.connect(
                inboxes, (self._topic(byte_stream.BRIDGES), byte_stream.farewell(self._name))
            )
        except ConnectionError as error:
            self.problem = str(error)
            raise
        return client

    async def _attend(self, client: BrokerClient) -> None:
        self.client, self.problem = client, None
        client.on_message = lambda message: self._hear(client, message)
        try:
            while not (await asyncio.wait([client.ended], timeout=_SILENCE / 3))[0]:
                long_ago = asyncio.get_running_loop().time() - _SILENCE
                for each in self._streams.values():
                    if each.heard < long_ago:
                        await each.close()
        finally:
            client.close()
            self.client, self.problem = None, client.ended.result()
            await self._tasks.stop()
        await asyncio.sleep(0.05)

    def _hear(self, client: BrokerClient, message: bytes) -> None:
        packet = retransmit.decode(message)
        if packet is None:
            return
        sender = packet.sender
        is_first = packet.chunk and not packet.seq and not packet.ack
        if is_first and sender not in self._streams and len(self._handshakes) < _MAX_HANDSHAKES:
            inbox = self._topic(sender.hex())
            new = self._streams[sender] = byte_stream.BrokerStream(
                self._name, lambda m: client.publish(inbox, m)
            )
            self._handshakes.add(new)
            self._tasks.start(self._serve(new)).add_done_callback(lambda _: self._drop(sender))
        if sender in self._streams:
            self._streams[sender].hear(packet)
        elif (packet.chunk or packet.flags & retransmit.PROBE) and not is_first:
            client.publish(self._topic(sender.hex()), byte_stream.farewell(self._name))

    async def _serve(self, inner: byte_stream.BrokerStream) -> None:
        audit.address.set(audit.MQTT)
        stream = TlsStream(inner, self._tls)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HANDSHAKE):
                await stream.shake_hands()
            self._handshakes.discard(inner)
            channel = StreamChannel(stream)
            await serve_remote(self._registry, channel, channel.allow)

    def _drop(self, sender: bytes) -> None:
        gone = self._streams.pop(sender)
        gone.end()
        self._handshakes.discard(gone)

    def _topic(self, inbox: str) -> str:
        return byte_stream.topic(self._fingerprint, inbox)

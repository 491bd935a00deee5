"""Pinned TLS to the relay, through a broker that both ends can reach."""

import asyncio
import secrets
import ssl

from tailroom.bridge.transport.types import Connection
from tailroom.mqtt import broker_url, byte_stream, retransmit
from tailroom.mqtt.client import BrokerClient
from tailroom.mqtt.tls import TlsStream
from tailroom.protocol import frames
from tailroom.protocol.channels import StreamChannel

_HANDSHAKE = 6.0


class _BrokerStream(byte_stream.BrokerStream):
    """A stream with a client of its own, to whichever relay with that certificate answers first."""

    def __init__(self, url: str, fingerprint: str) -> None:
        self._own = secrets.token_bytes(byte_stream.NAME_SIZE)
        self._client, self._fingerprint = BrokerClient(url), fingerprint
        self._relay: bytes | None = None
        self._outbox = byte_stream.topic(fingerprint, byte_stream.RELAYS)
        super().__init__(self._own, lambda message: self._client.publish(self._outbox, message))
        self._client.on_message = self._arrived
        self._client.ended.add_done_callback(lambda ended: self.end(ended.result()))

    async def open(self) -> None:
        inboxes = [
            byte_stream.topic(self._fingerprint, each)
            for each in (byte_stream.BRIDGES, self._own.hex())
        ]
        await self._client.connect(inboxes, (self._outbox, byte_stream.farewell(self._own)))

    async def close(self) -> None:
        await super().close()
        self._client.close()

    def _arrived(self, message: bytes) -> None:
        packet = retransmit.decode(message)
        if packet and packet.chunk and not self._relay:
            self._relay = packet.sender
            self._outbox = byte_stream.topic(self._fingerprint, packet.sender.hex())
        if packet and packet.sender == self._relay:
            self.hear(packet)


async def connect(address: frames.Address) -> Connection:
    url, _, own = address.mqtt.partition("#")
    fingerprint = own or address.fingerprint
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # The pinned fingerprint is checked instead.
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    below = _BrokerStream(url, fingerprint)
    await below.open()
    stream = TlsStream(below, context)
    try:
        async with asyncio.timeout(_HANDSHAKE):
            if await stream.shake_hands() != fingerprint:
                raise ConnectionError(
                    "another machine answered: its certificate is not the relay's"
                )
    except BaseException as error:
        await below.close()
        if isinstance(error, TimeoutError):
            raise ConnectionError("the broker answers, but the relay is not there") from None
        raise
    return Connection(StreamChannel(stream), "mqtt", broker_url.shown(url))

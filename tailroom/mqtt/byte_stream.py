"""A byte stream between two clients of a broker, each of which has a topic as its inbox."""

import asyncio
import hashlib
from collections.abc import Callable

from tailroom.mqtt import retransmit
from tailroom.mqtt.retransmit import Packet
from tailroom.protocol.channels import Waitable

NAME_SIZE = 8
# The inboxes that all ends of one kind read: for first packets, and for the wills of the others.
RELAYS, BRIDGES = "relays", "bridges"

_ACK_DELAY = 0.03
_RESEND_FIRST, _RESEND_AT_MOST = 0.2, 1.0


def topic(fingerprint: str, inbox: str) -> str:
    return f"tailroom/v1/{hashlib.sha256(fingerprint.encode()).hexdigest()[:24]}/{inbox}"


def farewell(name: bytes) -> bytes:
    return Packet(name, retransmit.CLOSED).encode()


class BrokerStream(Waitable):
    def __init__(self, name: bytes, publish: Callable[[bytes], None]) -> None:
        super().__init__()
        self._name, self._publish = name, publish
        self._sequencer = retransmit.Sequencer(name)
        self._loop = asyncio.get_running_loop()
        self._ack_timer: asyncio.Handle | None = None
        self._resend_timer: asyncio.Handle | None = None
        self.heard = self._loop.time()

    def hear(self, packet: Packet) -> None:
        if packet.flags & retransmit.CLOSED:
            self.end("the other end closed the connection")
        if self._why_ended:
            return
        self.heard, before = self._loop.time(), self._sequencer.acknowledged
        packets = self._sequencer.hear(packet, self.heard)
        if self._resend_timer and self._sequencer.acknowledged > before:
            self._resend_timer.cancel()
            self._resend_timer = None
        self._send(packets)
        self._changed.set()

    async def write(self, data: bytes) -> None:
        self._check()
        self._sequencer.unsent += data
        self._send(self._sequencer.flush(self._loop.time()))
        while len(self._sequencer.unsent) > retransmit.CHUNK:
            await self._change()

    async def read(self) -> bytes:
        while not (data := self._sequencer.take()):
            await self._change()
        is_due = self._sequencer.owed >= retransmit.WINDOW // 4
        self._send([self._sequencer.acknowledgement()] if is_due else [])
        return data

    async def close(self) -> None:
        if not self._why_ended:
            self._publish(farewell(self._name))
        self.end()

    def _send(self, packets: list[Packet], patience: float = _RESEND_FIRST) -> None:
        if self._why_ended:
            return
        for packet in packets:
            self._publish(packet.encode())
        if self._sequencer.owed and not self._ack_timer:
            self._ack_timer = self._loop.call_later(_ACK_DELAY, self._acknowledge)
        if self._sequencer.is_waiting and not self._resend_timer:
            self._resend_timer = self._loop.call_later(patience, self._resend, patience)

    def _acknowledge(self) -> None:
        self._ack_timer = None
        self._send([self._sequencer.acknowledgement()] if self._sequencer.owed else [])

    def _resend(self, patience: float) -> None:
        self._resend_timer = None
        self._send(self._sequencer.remind(), min(2 * patience, _RESEND_AT_MOST))

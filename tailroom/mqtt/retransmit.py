"""An ordered byte stream out of messages that are dropped, repeated and reordered. No I/O."""

import struct
from typing import NamedTuple

from tailroom.protocol.pace import Pace

# The largest chunk. They are smaller on a slow link, where a full window would hold up the pings
# between client and broker.
CHUNK = 32 << 10
# Chunks that may await their acknowledgement, which is well within a broker's queue.
WINDOW = 16

# The sender has later chunks, but not the one that it acknowledges up to.
GAP = 1
CLOSED = 2
# The sender has sent `seq` chunks, and asks whether one is missing.
PROBE = 4
# A chunk that is this small costs about as much to send again as to ask about.
_CHEAP = 512

_HEADER = struct.Struct(">8sBQQ")


class Packet(NamedTuple):
    sender: bytes
    flags: int = 0
    seq: int = 0
    # The number of chunks that the sender has consumed.
    ack: int = 0
    chunk: bytes = b""

    def encode(self) -> bytes:
        return _HEADER.pack(*self[:4]) + self.chunk


def decode(message: bytes) -> Packet | None:
    if not _HEADER.size <= len(message) <= _HEADER.size + CHUNK:
        return None
    return Packet._make((*_HEADER.unpack_from(message), message[_HEADER.size :]))


class Sequencer:
    def __init__(self, name: bytes) -> None:
        self._name = name
        self.unsent = bytearray()
        self.acknowledged = 0
        # Chunks heard or consumed since the last packet went out.
        self.owed = 0
        self._pace = Pace(1 << 10, 2 << 10, CHUNK, queued=0.5)
        # Each with the time at which it was first sent.
        self._flying: list[tuple[bytes, float]] = []
        self._resent = -1
        self._consumed = self._announced = 0
        self._held: dict[int, bytes] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._flying)

    def flush(self, now: float) -> list[Packet]:
        """Packets for as much of `unsent` as the window allows."""
        packets = []
        while self.unsent and len(self._flying) < WINDOW:
            self._flying.append((bytes(self.unsent[: self._pace.size]), now))
            del self.unsent[: self._pace.size]
            packets.append(self._packet(len(self._flying) - 1))
        return packets

    def hear(self, packet: Packet, now: float) -> list[Packet]:
        """Takes a packet from the other end, and returns those to send at once."""
        if packet.flags & PROBE:
            self.owed, self._announced = max(1, self.owed), packet.seq
        elif packet.chunk:
            self.owed = max(1, self.owed)
            if 0 <= packet.seq - self._consumed < WINDOW:
                self._held[packet.seq] = packet.chunk
        if 0 < (gained := packet.ack - self.acknowledged) <= len(self._flying):
            self.acknowledged = packet.ack
            for chunk, sent in self._flying[:gained]:
                self._pace.took(len(chunk), now - sent)
            del self._flying[:gained]
        lost = packet.flags & GAP and self._resent < packet.ack == self.acknowledged
        return (self._resend() if lost else []) + self.flush(now)

    def take(self) -> bytes:
        """The bytes that are next in order."""
        chunks = []
        while self._consumed in self._held:
            chunks.append(self._held.pop(self._consumed))
            self._consumed += 1
        self.owed += len(chunks)
        return b"".join(chunks)

    def remind(self) -> list[Packet]:
        """For when no acknowledgement comes. The chunks may only be queued on a slow link."""
        # Until it has the first chunk, the other end knows of no stream.
        if not self._flying or not self.acknowledged or len(self._flying[0][0]) <= _CHEAP:
            return self._resend()
        self._resent, probe = -1, self.acknowledgement()
        sent = self.acknowledged + len(self._flying)
        return [probe._replace(flags=probe.flags | PROBE, seq=sent)]

    def _resend(self) -> list[Packet]:
        self._resent = self.acknowledged
        return [self._packet(0)] if self._flying else []

    def acknowledgement(self) -> Packet:
        self.owed = 0
        gap = (self._held or self._consumed < self._announced) and self._consumed not in self._held
        return Packet(self._name, GAP if gap else 0, 0, self._consumed)

    def _packet(self, index: int) -> Packet:
        return self.acknowledgement()._replace(
            seq=self.acknowledged + index, chunk=self._flying[index][0]
        )

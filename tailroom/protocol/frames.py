"""What bridges and relays send each other. docs/internals/protocol.md gives the conversation."""

from typing import Annotated, Protocol

import msgspec
from msgspec import Meta, Struct

from tailroom.claims import Row
from tailroom.errors import TailroomError
from tailroom.protocol import value_count
from tailroom.protocol.run import Run

PATH = "/v1/link"
# On the request for a WebSocket: answer the first Ping without waiting for it.
EARLY_HEADER = "Tailroom-Early-Pong"
MAX_FRAME = 4 << 20
MAX_RUN = 3 << 20
# Runs are gathered into a frame until their sizes add up to this. One run may be larger.
BATCH = 128 << 10

Uid = Annotated[str, Meta(pattern=r"^[0-9a-f]{24}\Z")]
Natural = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]


class LogPlace(Struct, frozen=True, array_like=True):
    """A place in a relay's log: a line number, and a checksum of all ids up to it."""

    seq: Natural = 0
    check: Natural = 0


class Address(Struct, omit_defaults=True):
    """How to reach a relay. Without a fingerprint, the system's trust store checks it."""

    urls: list[str] = []
    fingerprint: str = ""
    mqtt: str = ""


class Member(Struct, omit_defaults=True):
    name: str
    # It has, or had, a seat of its own. Other names speak through the host's file.
    guest: bool = False
    allowed: bool = True
    seated: bool = False
    online: bool = False
    read_only: bool = False
    human: bool = False
    # It has only ever had seats for a browser or the HTTP API.
    fileless: bool = False
    # When it took its seat, by the relay's clock, if that is known.
    joined: int = 0
    # It holds a seat with the owner's rights.
    owner: bool = False


class RoomInfo(Struct, omit_defaults=True):
    label: str
    suffix: str
    owner: str
    members: list[Member] = []
    ended: bool = False
    parent: str = ""
    # Small facts that all members see: the room's own, and each seat's, by folded name.
    settings: dict[str, object] = {}
    cards: dict[str, dict[str, object]] = {}
    claims: list[Row] = []


class _Frame(Struct, tag=str.lower, tag_field="t", omit_defaults=True):
    pass


class Open(_Frame):
    room: Uid
    tokens: Annotated[list[str], Meta(min_length=1, max_length=256)]
    cursor: LogPlace


class Opened(_Frame):
    room: Uid
    # The cursor was not in this log. Lines follow from the start, and the mirror refills the rest.
    reset: bool


class Lines(_Frame):
    room: Uid
    runs: list[Run]
    cursor: LogPlace
    head: Natural


class Publish(_Frame):
    room: Uid
    n: Natural
    runs: list[Run]


Page = Lines | Publish


class Packed(_Frame):
    """A `Page`, compressed. Channels pack and unpack it, so nothing else sees one."""

    page: bytes
    # Of the ids, which the receiver derives.
    check: Natural


class Ack(_Frame):
    room: Uid
    n: Natural
    # Why each run that was not stored was refused, by its index.
    refused: dict[int, str] = {}


class Info(_Frame):
    room: Uid
    info: RoomInfo
    # The names behind the tokens that still hold.
    seats: list[str]
    # The relay's clock, by which claims end.
    now: float = 0


class Close(_Frame):
    room: Uid
    code: str = ""
    reason: str = ""


class Call(_Frame):
    n: Natural
    op: str
    args: dict[str, object]


class Reply(_Frame):
    n: Natural
    result: object = None
    code: str = ""
    reason: str = ""


class Ping(_Frame):
    # The sender's `version.PROTOCOL`, here and in Pong. Version 1 did not send it.
    version: Natural = 1
    # Here and in Pong: both ports of the sender's socket, if that is on loopback.
    ports: list[int] = []


class Pong(_Frame):
    # The relay's present URLs.
    urls: list[str] = []
    version: Natural = 1
    ports: list[int] = []


class Alive(_Frame):
    """The relay is there, though the bridge's pings wait behind what it sent earlier."""


Frame = Open | Opened | Page | Packed | Ack | Info | Close | Call | Reply | Ping | Pong | Alive

encode = msgspec.msgpack.Encoder().encode
_decoder: msgspec.msgpack.Decoder[Frame] = msgspec.msgpack.Decoder(Frame)


def decode(data: bytes) -> Frame:
    if value_count.is_over(data):
        raise TailroomError("the peer sent a frame with too many values", "bad_frame")
    try:
        return _decoder.decode(data)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise TailroomError(
            f"the peer sent a frame that is not valid: {error}", "bad_frame"
        ) from None


class Channel(Protocol):
    """Frames in order, both ways. Every call raises ConnectionError once the other end is gone."""

    async def send(self, frame: Frame) -> None:
        """Waits while the other end is not keeping up."""

    async def receive(self) -> Frame: ...

    async def close(self) -> None: ...

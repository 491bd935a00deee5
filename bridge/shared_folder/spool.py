"""What machines write to a shared folder: signed records, one a line. No I/O."""

import binascii
import re
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from tailroom import names, version
from tailroom.protocol.file_calls import FileId
from tailroom.protocol.frames import Natural
from tailroom.protocol.run import Run

# A writer's public key, which also names its files.
Key = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]

_RECORD = re.compile(rb"tailroom-spool/([0-9]{1,9}) ([A-Za-z0-9+/=]++)\r?\n")
_SIGNATURE_SIZE = 64
MAX_WANTED = 128


class SpoolBatch(Struct, tag="batch", omit_defaults=True):
    """What the writer has to pass on from the rows of its ledger after `start`, up to `end`."""

    # Row numbers start over with each new ledger.
    epoch: str
    start: Natural
    end: Natural
    runs: list[Run] = []
    # The last line that the writer had from each other author, which these runs may answer.
    after: list[bytes] = []


class Mark(Struct, frozen=True, array_like=True):
    """Whoever has the relay's log up to `seq`, with that line in it, needs no row up to `row`."""

    seq: Natural = 0
    line: bytes = b""
    row: Natural = 0


class KeyedSeat(Struct, frozen=True, order=True, array_like=True):
    name: Annotated[str, Meta(pattern=rf"^{names.NAME}\Z")]
    key: Key
    read_only: bool = False

    @property
    def id(self) -> str:
        return f"{self.name}:{self.key}"


class PeerState(Struct, tag="beacon", omit_defaults=True):
    """A machine's present state, which it keeps in its `.beacon` file."""

    epoch: str
    marks: list[Mark] = []
    # The epoch and the row up to which it has each other writer's spool.
    read: dict[Key, tuple[str, Natural]] = {}
    # Set while it has no relay. The others echo it, which shows that the folder works.
    asked: Natural = 0
    echoes: dict[Key, Natural] = {}
    # The attachments that it lacks, and cannot get from a relay.
    wants: Annotated[list[FileId], Meta(max_length=MAX_WANTED)] = []
    # The fields below are believed only in the host's state.
    seats: list[KeyedSeat] = []
    revoked: list[str] = []
    # The row after which the room ended.
    ended: Natural | None = None
    # The room's header and zone, as they stand among its settings.
    style: dict[str, object] | None = None


class Signed(NamedTuple):
    content: SpoolBatch | PeerState
    body: bytes
    signature: bytes
    version: int


_decoder: msgspec.msgpack.Decoder[SpoolBatch | PeerState] = msgspec.msgpack.Decoder(
    SpoolBatch | PeerState
)


def line(body: bytes, signature: bytes) -> bytes:
    return b"tailroom-spool/%d %s" % (version.PROTOCOL, binascii.b2a_base64(signature + body))


def parse(data: bytes) -> list[Signed]:
    """The whole records in any bytes, with their signatures not yet checked."""
    found = []
    for record in _RECORD.finditer(data):
        try:
            raw = binascii.a2b_base64(record[2])
            body = raw[_SIGNATURE_SIZE:]
            found.append(Signed(_decoder.decode(body), body, raw[:_SIGNATURE_SIZE], int(record[1])))
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue
    return found

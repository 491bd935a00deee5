"""The calls by which attachments cross. Each is short, and safe to repeat."""

from typing import Annotated

from msgspec import Meta, Struct

from tailroom.chat import attachments
from tailroom.protocol.calls import RelayCall
from tailroom.protocol.frames import Natural

MAX_PIECE = 1 << 20
MAX_ASKED = 256

FileId = Annotated[str, Meta(pattern=rf"^{attachments.ID}\Z")]
_Offset = Annotated[int, Meta(ge=0, le=attachments.MAX_SIZE)]


class Holding(Struct, frozen=True):
    """How many bytes of a file a relay has. It is whole once they have matched the hash."""

    size: Natural
    is_whole: bool = False


class Holdings(RelayCall[dict[str, Holding]]):
    """Leaves out the files whose upload has not begun."""

    files: Annotated[list[FileId], Meta(max_length=MAX_ASKED)]


class CheckSpace(RelayCall[None]):
    """Fails unless the room's quota has room for so many more bytes."""

    size: Natural


class OfferFile(RelayCall[Holding]):
    """Begins an upload, or tells where to resume it."""

    file: FileId


class PutPiece(RelayCall[int]):
    """Adds the bytes if the relay's copy ends at `start`. Gives where it ends then."""

    file: FileId
    start: _Offset
    data: Annotated[bytes, Meta(max_length=MAX_PIECE)]


class GetPiece(RelayCall[bytes]):
    """It may be of a file that is still arriving, and so has not been checked."""

    file: FileId
    start: _Offset
    size: Annotated[int, Meta(ge=1, le=MAX_PIECE)]

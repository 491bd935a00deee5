"""What the page asks of whoever serves it, and the shapes of the answers."""

from collections.abc import Iterable
from typing import Annotated, Literal, TypedDict

from msgspec import Meta, Struct

from tailroom import names
from tailroom.chat import attachments
from tailroom.protocol.calls import ClientId
from tailroom.protocol.frames import Natural
from tailroom.protocol.rpc import Reply, Request

_Limit = Annotated[int, Meta(ge=1, le=200)]
# Where a room ends, and a checksum of what lies before. That is text, or JavaScript would round it.
Mark = tuple[Natural, Annotated[str, Meta(pattern=r"^[0-9]{1,19}\Z")]]
# What a reply names a message by: the relay's number, or its key.
Reference = Natural | Annotated[str, Meta(max_length=40)]

# From where to where in the room, in lines on a relay and in bytes in a file.
Span = tuple[Natural, Natural]
FileId = Annotated[str, Meta(pattern=rf"^{attachments.ID}\Z")]
_Name = Annotated[str, Meta(max_length=1000)]


class File(Struct):
    id: FileId
    name: _Name
    size: int = 0

    @classmethod
    def of(cls, file: attachments.Attachment) -> "File":
        return cls(file.id, file.name, file.size)

    def attachment(self) -> attachments.Attachment:
        size, blake3 = attachments.size_of(self.id), attachments.hash_of(self.id)
        return attachments.Attachment(self.name, size, blake3)


class Enter(Request[None]):
    secret: str


class SignOut(Request[None]):
    wire_name = "leave"


class PollRooms(Request[dict[str, object]]):
    """With `wait`, answers once the rooms differ from the version `seen`.

    A long poll, since that also passes a proxy that buffers streams.
    """

    wire_name = "rooms"
    seen: str = ""
    wait: bool = False


class InRoom(Request[Reply], kw_only=True):
    room: str


class Byline(TypedDict):
    # Its place in the room: a line's number on a relay, and one more than its offset in a file.
    id: int
    author: str | None
    # What else its header says, such as a round's number and addressee.
    heading: str
    # As 2027-01-04, or empty if the room does not tell.
    day: str
    stamp: str
    # The moment that the stamp means, if that is known. The page shows it in the reader's zone.
    written: float | None
    received: float | None
    forwarded: bool
    edited: bool


class Quote(TypedDict):
    ref: int | str
    author: str | None
    # None if the message is not at hand.
    excerpt: str | None


class ShownMessage(Byline):
    as_quote: Quote
    answers: Quote | None
    for_me: bool
    has_receipt: bool
    is_question: bool
    files: list[File]
    # The markup of the first `shown` characters, out of `length`.
    body: list[object]
    shown: int
    length: int
    # What to tell with `Saw`, once it has been on screen.
    spans: list[Span]
    version: str


class Timeline(Struct):
    messages: list[ShownMessage]
    has_more: bool
    # Where the next forward read starts.
    position: int
    # Of a forward read: earlier messages that have grown.
    updated: list[ShownMessage]


class Page(InRoom[Timeline]):
    """The first messages past `after`, or else the last below `before`."""

    limit: _Limit
    before: Natural | None = None
    after: Natural | None = None


class Erased(InRoom[bool]):
    """Whether text that the room had at the mark may have been edited or forgotten."""

    since: Mark


class Found(Struct):
    id: int
    as_quote: Quote


class Find(InRoom[Found]):
    ref: Reference


class TextPiece(Struct):
    text: str
    end: int


class Text(InRoom[TextPiece]):
    """A piece of a message, as it was typed."""

    ref: Reference
    start: Natural


class Hit(Byline):
    pieces: list[str]


class Hits(Struct):
    hits: list[Hit]
    # Where to go on from. None at the room's start.
    before: int | None


class Search(InRoom[Hits]):
    """Matches below `before`, newest first."""

    query: str
    limit: _Limit
    before: Natural | None = None


class SendDraft(InRoom[None]):
    """A `client_id` is stored once. `me` is who the writer was while typing."""

    wire_name = "post"
    text: str
    client_id: ClientId
    me: str
    reply_to: Reference | None = None
    files: Annotated[tuple[File, ...], Meta(max_length=attachments.MAX_COUNT)] = ()


class MayAttach(InRoom[None]):
    """Refuses files, by name and size, before they are uploaded. The draft has `held` already."""

    files: list[tuple[_Name, Natural]]
    held: Natural


class FileState(Struct):
    # A file that is `elsewhere` comes once it is asked for.
    state: Literal["here", "elsewhere", "coming", "missing"]
    arrived: int = 0
    why: str = ""


class FileStates(InRoom[list[FileState]]):
    """Those that are `wanted` are fetched, if need be."""

    files: Annotated[list[FileId], Meta(max_length=200)]
    wanted: Annotated[list[FileId], Meta(max_length=200)]


class Delivery(Struct):
    given_to: list[str] = []
    # Of each addressee who has not had it: listening, waiting or queued.
    states: dict[str, str] = {}
    is_queued: bool = False

    @classmethod
    def of(
        cls, author: str, given: Iterable[str], states: dict[str, str], is_queued: bool = False
    ) -> "Delivery":
        others = set(given) - {names.fold(author)}
        reached = others | set(map(names.seat_of, others))
        return cls(sorted(others), {n: s for n, s in states.items() if n not in reached}, is_queued)


class Receipts(InRoom[list[Delivery]]):
    ids: Annotated[list[Natural], Meta(max_length=50)]


class Release(InRoom[None]):
    path: str


class Saw(InRoom[None]):
    """These were on screen. `version` is the checksum of the mark at which they were read."""

    spans: Annotated[list[Span], Meta(max_length=1000)]
    version: str


class AllRead(InRoom[None]):
    mark: Mark


class Mentions(InRoom[list[int]]):
    """The ids of the messages that need the reader, in order."""


class OpenSub(InRoom[str]):
    """Gives the sub-room's identity."""

    topic: str


class CloseSub(InRoom[None]):
    summary: str


class Allow(InRoom[None]):
    name: str
    allowed: bool


class MadeInvite(Struct):
    # What to send, and what its sender should know.
    text: str
    notes: list[str]
    # A link's QR code, as rows of 0 and 1.
    code: list[list[int]]


class InviteGuest(InRoom[MadeInvite]):
    wire_name = "invite"
    name: str
    kind: Literal["web", "mirror"]
    read_only: bool = False

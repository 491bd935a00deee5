"""What the web page reads. These are calls on the link, so that a page works over any route."""

from typing import Annotated, NotRequired, TypedDict

from msgspec import Meta, Struct

from tailroom.protocol.calls import Call
from tailroom.protocol.frames import Natural

_Limit = Annotated[int, Meta(ge=1, le=200)]
# A cursor whose checksum is text, since JavaScript would round it.
_Cursor = tuple[Natural, Annotated[str, Meta(pattern=r"^[0-9]{1,19}\Z")]]


class Byline(TypedDict):
    id: int
    author: str | None
    at: float
    stamp: str
    # The moment that the stamp means, if that is known. The page shows it in the reader's zone.
    written: float | None
    forwarded: bool
    edited: bool


class Quote(Byline):
    excerpt: str


class ShownMessage(Quote):
    length: int
    quote: Quote | None
    # Whoever serves the page replaces `text` with its markup, and the count of characters in it.
    text: NotRequired[str]
    body: list[object]
    shown: int


class Timeline(Struct):
    messages: list[ShownMessage] = []
    has_more: bool = False
    cursor: _Cursor | None = None
    # What the page has loaded up to its cursor is no longer what the log holds.
    stale: bool = False
    # Of a forward read: earlier messages that have changed, and where the next read starts.
    updated: list[ShownMessage] = []
    position: int = 0


class Page(Call[Timeline]):
    limit: _Limit
    before: Natural | None = None
    after: Natural | None = None
    cursor: _Cursor | None = None


class TextPiece(Struct):
    text: str
    end: int


class Text(Call[TextPiece]):
    """The next piece of a long message."""

    id: Natural
    start: Natural


class Hit(Byline):
    pieces: list[str]


class Hits(Struct):
    hits: list[Hit]
    # Where to go on from. None at the room's start.
    before: int | None


class Search(Call[Hits]):
    """Matches below `before`, newest first."""

    query: str
    limit: _Limit
    before: Natural | None = None

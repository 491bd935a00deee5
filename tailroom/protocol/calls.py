"""What a bridge can ask of a relay. The handlers are listed in relay/link/dispatch.py."""

from typing import Annotated

from msgspec import Meta, Struct

from tailroom.errors import TailroomError
from tailroom.protocol.access import Access
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.protocol.frames import Natural, RoomInfo
from tailroom.protocol.rpc import Reply, Request

ClientId = Annotated[str, Meta(max_length=200)]


class RelayCall(Request[Reply], kw_only=True):
    token: str = ""
    # The token's own room, unless this names one of its sub-rooms.
    room: str = ""


class Create(RelayCall[bool]):
    """Makes the token's room under a relay key, or moves it to that key. True if it was in use."""

    label: str
    suffix: str
    owner: str
    key: str = ""


class Delete(RelayCall[None]):
    """Works under a revoked key too, which is one reason for a host to move elsewhere."""


class End(RelayCall[None]):
    ended: bool


class Settings(RelayCall[None]):
    """Sets facts about the room that all members see. None removes one."""

    changes: dict[str, object]


class Card(RelayCall[None]):
    """Sets facts about the caller that all members see. The host may give any `name`."""

    changes: dict[str, object]
    name: str = ""


class Policy(RelayCall[Access]):
    """Merges the host's access list into the relay's, and gives the result."""

    owner: str
    access: Access


class Decide(RelayCall[None]):
    """Allows or denies a name on the relay, after all that the relay has heard."""

    name: str
    allowed: bool


class Remind(RelayCall[None]):
    """Gives back the `Access.vetoes` that an owner last heard, which a restore may have lost."""

    vetoes: dict[str, Annotated[int, Meta(ge=0, lt=1 << 31)]]


class Invite(RelayCall[str]):
    """Gives the invite's secret or, for the kind "token", the new seat's own token."""

    name: str
    kind: Annotated[str, Meta(pattern=r"^(mirror|token|web)\Z")] = "mirror"
    lifetime: float = 0
    read_only: bool = False
    human: bool = False
    owner: bool = False

    def check(self) -> None:
        if self.owner and (self.kind != "mirror" or self.read_only):
            raise TailroomError(
                "an owner is a machine that joins and may post, so --owner does not go with "
                "--token, --web or --read-only",
                "usage",
            )


class ApiFacts(Struct):
    # As PEM. Empty where members pin none.
    certificate: str
    # The number of the room's last line.
    head: int


class DescribeApi(RelayCall[ApiFacts]):
    """Gives what a client of the HTTP API needs besides its token."""


class Redeemed(Struct):
    name: str
    read_only: bool
    info: RoomInfo


class Redeem(RelayCall[Redeemed]):
    """Trades an invite's secret for a seat, which the caller's token then holds."""

    secret: str


class Leave(RelayCall[None]):
    """Gives up the token's seat."""


class CreateSub(RelayCall[str]):
    """Makes a sub-room of the token's room, unless it exists, and gives its identity."""

    label: str


class AnnounceSub(RelayCall[None]):
    """Makes a sub-room and lists it, or closes it. Any seat that may post can do either."""

    label: str
    topic: str
    by: str
    closed: bool


class Smalltoak(RelayCall[None]):
    """Opens the room to smalltoak clients, or closes it to them."""

    shared: bool


class PlainTopic(RelayCall[str | None]):
    """Starts or stops publishing the room as plain text over MQTT, and gives the topic."""

    on: bool


class NumberedMessage(Struct):
    id: int
    # None for the host's freeform text.
    author: str | None
    text: str
    # As it stands in the file.
    raw: str
    at: float
    seat: str
    # A guest's message that the host passed on.
    forwarded: bool
    meta: EntryMeta
    line_ids: bytes
    reply_to: int | None
    edited: bool = False
    # In a forward read, news of an earlier message has an id of its own. It names that message in
    # one of these, and has all its text as it now is.
    continues: int | None = None
    edits: int | None = None
    # The names that an edit mentions, as did the version that the reader had.
    mentioned_before: list[str] = []


class MessagePage(Struct):
    messages: list[NumberedMessage]
    has_more: bool
    # Of a forward read: where the next one starts.
    position: int = 0


class OneMessage(RelayCall[NumberedMessage]):
    """The message with that id, with the ids of its lines in all its parts and versions."""

    id: Natural


class Numbers(RelayCall[list[int | None]]):
    """The id of the message that each line opens, resumes or replaces. The line ids are packed."""

    lines: bytes


class Positions(RelayCall[dict[str, list[int]]]):
    """By folded name, the numbers that a reader has been given: a first, a last and so on."""


class Messages(RelayCall[MessagePage]):
    """The first messages past `after`, or else the last of all."""

    limit: Annotated[int, Meta(ge=1, le=1000)]
    after: Natural | None = None


class Post(RelayCall[None]):
    """Posts as the seat."""

    text: str
    client_id: ClientId | None = None
    reply_to: Natural | None = None

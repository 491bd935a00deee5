"""What a command can ask of the background process. The handlers are listed in bridge/main.py."""

from typing import NotRequired, TypedDict

from msgspec import Struct, field

from tailroom.protocol.rpc import Reply, Request


class ProcessId(Request[int]):
    """Gives the process id."""

    wire_name = "ping"


class Down(Request[None]):
    pass


class RoomStatus(TypedDict):
    room: str
    file: str
    role: str
    connected: bool
    route: str | None
    # Lines that the relay does not have yet. None, and no more keys, if no process serves it.
    pending: int | None
    problem: str | None
    ended: bool
    # The attachments among `pending`.
    pending_files: NotRequired[int]
    url: NotRequired[str | None]
    round_trip_ms: NotRequired[float | None]
    healing: NotRequired[bool]
    transport: NotRequired[str | None]
    # Why each other route failed.
    failed: NotRequired[dict[str, str]]


class ProcessStatus(TypedDict):
    pid: int | None
    rooms: list[RoomStatus]


class Status(Request[ProcessStatus]):
    pass


class RoomRequest(Request[Reply], kw_only=True):
    file: str = ""


class Listener(TypedDict, total=False):
    """Changes to the settings of this home's relay."""

    host: str
    port: int
    advertise: list[str]
    no_pin: bool
    mqtt: str
    smalltoak: str


class OptionChanges(TypedDict, total=False):
    """Changes to a record's options."""

    folder: str
    smalltoak: bool
    header: str


class Hosted(Struct):
    room: str
    file: str
    moved: bool
    url: str | None
    alternates: list[str]
    warning: str | None
    # The room's own header, if it has one, and who has lately written under it.
    header: str | None
    names: list[str]
    # Its further headers, which are read and not written.
    other_headers: list[str]
    # Whether the relay that the room has left has handed its seats over. None without a move.
    guests_follow: bool | None = None


class Host(RoomRequest[Hosted]):
    """With a relay `key` the room moves to that relay, and with a `listener` to this home's."""

    label: str
    owner: str
    listener: Listener = field(default_factory=Listener)
    options: OptionChanges = field(default_factory=OptionChanges)
    key: str = ""


class Invitation(Struct, omit_defaults=True):
    room: str
    name: str
    url: str | None
    alternates: list[str]
    # For a mirror.
    invite: str = ""
    replaces_seat: bool | None = None
    # For the HTTP API.
    token: str = ""
    certificate: str = ""
    head: int = 0
    # For the HTTP API or a browser.
    uid: str = ""
    # For a browser.
    secret: str = ""
    fingerprint: str = ""


class MakeInvitation(RoomRequest[Invitation]):
    wire_name = "invite"
    name: str
    # "mirror", "token" or "web".
    kind: str = "mirror"
    lifetime: float = 86400
    read_only: bool = False
    human: bool = False
    mqtt_password: bool = False
    owner: bool = False


class Joined(Struct):
    room: str
    file: str
    name: str
    read_only: bool
    human: bool


class Join(RoomRequest[Joined]):
    invite: str
    merge: bool = False
    options: OptionChanges = field(default_factory=OptionChanges)
    # The caller's proxy variables and broker password.
    environment: dict[str, str] = field(default_factory=dict)


class Fetched(Struct):
    synced: bool
    lines: int
    total: int
    problem: str | None


class Progress(RoomRequest[Fetched]):
    """Waits briefly for the room's history to be in the file, and says how far it has got."""


class StopMirroring(RoomRequest[bool]):
    """Stops mirroring, and keeps the file. True if the relay was told."""

    wire_name = "leave"


class Move(RoomRequest[None]):
    """Gives the room's file a new path. With `merge`, that may hold another text."""

    path: str
    merge: bool = False


class Retire(RoomRequest[bool]):
    """Has relays delete the room's old copies. False if that is still being tried."""


class EndAsGuest(RoomRequest[None]):
    """A guest's way to end a room. The host's is the end marker."""

    wire_name = "end"


class SyncAccess(RoomRequest[None]):
    """Returns once the relay enforces the access list as it is now."""

    # A name that was just allowed here.
    allowing: str = ""


class SyncSubs(RoomRequest[None]):
    """Returns once the relay knows which sub-rooms were opened or closed here."""


class Forgotten(Struct):
    lines: int
    files: list[str]
    # Whether the relay has erased them too. None without a relay.
    relay: bool | None
    guests: list[str]


class Forget(RoomRequest[Forgotten]):
    """Erases the message with that id, or each one that holds the text, in sub-rooms too."""

    number: int | None
    text: str | None


class MessageIds(RoomRequest[list[int | None]]):
    """The relay's id of the message that starts at each offset of the file, if it has one."""

    offsets: list[int]


class Notify(RoomRequest[None]):
    """Says that the room's destinations for mentions have changed."""


class Web(RoomRequest[str]):
    """Gives a single-use link to the page."""

    name: str


class AskRelay(RoomRequest[object]):
    """Passes a call on to the room's relay. `client.ask_relay` makes it from a typed call."""

    wire_name = "relay"
    call: str
    arguments: dict[str, object] = field(name="args")

"""What an operator can ask of a relay. The replies are what `tailroom admin --json` prints."""

from typing import TypedDict

from msgspec import Struct

from tailroom.protocol.frames import Address
from tailroom.protocol.rpc import Request
from tailroom.relay.rooms import hosting_keys

Row = dict[str, object]
# The rows, under the plural of what they are.
Table = dict[str, list[Row]]


class Rooms(Request[Table]):
    pass


class Seats(Request[Table]):
    room: str


class Audit(Request[Table]):
    limit: int
    # An id or an identity, also of a room that is gone.
    room: str = ""
    # Seconds back from now.
    within: float | None = None


class Prune(Request[Table]):
    """Deletes the rooms that have been idle for that many seconds."""

    idle: float
    dry_run: bool


class ListKeys(Request[Table]):
    pass


class Revoke(Request[dict[str, str]]):
    room: str
    name: str


class DeleteRoom(Request[dict[str, str]]):
    wire_name = "delete"
    room: str


class IssuedKey(Struct):
    id: str
    secret: str
    address: Address


class Key(Request[IssuedKey]):
    """Makes a key or, without `new`, gives the relay's own."""

    new: hosting_keys.HostingKey | None = None


class RevokedKey(TypedDict):
    revoked: str
    rooms: int


class RevokeKey(Request[RevokedKey]):
    """Its rooms are kept, and closed until their hosts bring another key."""

    wanted: str

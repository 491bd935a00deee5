"""The calls by which a host carries a room from one relay to another. Each is safe to repeat."""

from msgspec import Struct

from tailroom.protocol.calls import Call
from tailroom.protocol.frames import Address, Cursor

# Seconds for which a relay tells members where a room has gone.
FORWARD_FOR = 30 * 86400


class Snapshot(Struct):
    """A room but for its lines and files."""

    # As the relay stores them. The cursors are by folded name.
    config: bytes
    cursors: dict[str, bytes]
    head: Cursor


class Departed(Struct):
    # With the room's own identity last.
    rooms: list[str]
    # By identity, the labels of its sub-rooms.
    labels: dict[str, str]
    # The sub-rooms that members are told of, and so mirror.
    listed: list[str]


class Depart(Call[Departed]):
    """Closes the room and its sub-rooms to all but the host, until the host sends a policy."""


class ExportLines(Call[bytes]):
    """The next stored entries. Empty at the log's end, or if it does not pass through `after`."""

    after: Cursor


class ImportLines(Call[Cursor]):
    """Adds the entries if the log ends just before them. Gives where it ends."""

    entries: bytes = b""


class ExportRoom(Call[Snapshot]):
    pass


class ImportRoom(Call[bool]):
    """Merges the snapshot in, once for each departure. True if messages have kept their ids."""

    snapshot: Snapshot


class Holders(Call[list[str]]):
    """The hashes of the seats and invites that hold."""


class Forward(Call[None]):
    """Has a relay that the room has left tell those holders, and no others, where it is."""

    address: Address
    holders: list[str]
    renumbered: bool = False


class Whereabouts(Call[Address]):
    """Where the token's room has gone, for the holder of any of these tokens or invite secrets."""

    secrets: list[str]

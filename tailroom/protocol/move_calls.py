"""The calls by which a host carries a room from one relay to another. Each is safe to repeat."""

from msgspec import Struct

from tailroom.protocol.calls import RelayCall
from tailroom.protocol.frames import Address, LogPlace

# Seconds for which a relay tells members where a room has gone.
FORWARD_FOR = 30 * 86400


class Snapshot(Struct):
    """A room but for its lines and files."""

    # As the relay stores them. The cursors are by folded name.
    config: bytes
    cursors: dict[str, bytes]
    head: LogPlace


class Departed(Struct):
    # With the room's own identity last.
    rooms: list[str]
    # By identity, the labels of its sub-rooms.
    labels: dict[str, str]
    # The sub-rooms that members are told of, and so mirror.
    listed: list[str]


class Depart(RelayCall[Departed]):
    """Closes the room and its sub-rooms to all but the host, until the host sends a policy."""


class ExportLines(RelayCall[bytes]):
    """The next stored entries. Empty at the log's end, or if it does not pass through `after`."""

    after: LogPlace


class ImportLines(RelayCall[LogPlace]):
    """Adds the entries if the log ends just before them. Gives where it ends."""

    entries: bytes = b""


class ExportRoom(RelayCall[Snapshot]):
    pass


class ImportRoom(RelayCall[bool]):
    """Merges the snapshot in, once for each departure. True if messages have kept their ids."""

    snapshot: Snapshot


class Holders(RelayCall[list[str]]):
    """The hashes of the seats and invites that hold."""


class Forward(RelayCall[None]):
    """Has a relay that the room has left tell those holders, and no others, where it is."""

    address: Address
    holders: list[str]
    renumbered: bool = False


class Whereabouts(RelayCall[Address]):
    """Where the token's room has gone, for the holder of any of these tokens or invite secrets."""

    secrets: list[str]

"""What a relay keeps for its operator: the audit log, and when each name was last seen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

# The audit log keeps this many, and drops the oldest.
MAX_EVENTS = 100_000


class AuditEvent(NamedTuple):
    at: float
    event: str
    # The room's id and its identity. Both are empty for an event of the whole relay.
    room: str
    uid: str
    name: str
    address: str
    detail: str


class Sighting(NamedTuple):
    uid: str
    # Folded. Empty for a use of the room under no name.
    name: str
    at: float


class ActivityStore(ABC):
    """The queries that are the same in every database. `_prefix` begins its tables' names."""

    _prefix = ""

    @abstractmethod
    async def _fetch(self, query: str, *values: object) -> Sequence[Any]:
        """`$1` stands for the first value."""

    @abstractmethod
    async def record(self, events: Sequence[AuditEvent]) -> None: ...

    @abstractmethod
    async def see(self, sightings: Sequence[Sighting]) -> None:
        """Keeps the latest for each room and name. Those of a room that is gone are left out."""

    async def events(self, limit: int, room: str = "", since: float = 0) -> list[AuditEvent]:
        """The last `limit` that match, oldest first. `room` is an id or an identity."""
        query = f"SELECT at, event, room, uid, name, address, detail FROM {self._prefix}audit "
        query += "WHERE at >= $3 AND $2 IN ('', room, uid) ORDER BY id DESC LIMIT $1"
        return list(map(AuditEvent._make, reversed(await self._fetch(query, limit, room, since))))

    async def seen(self, uid: str) -> dict[str, float]:
        """By name."""
        query = f"SELECT name, at FROM {self._prefix}sightings WHERE uid = $1"
        return dict(await self._fetch(query, uid))

    async def last_used(self) -> dict[str, float]:
        """By room, its latest sighting."""
        query = f"SELECT uid, max(at) FROM {self._prefix}sightings GROUP BY uid"
        return dict(await self._fetch(query))

    async def clear_events(self) -> None:
        """It is on disk with the next write."""
        await self._fetch(f"DELETE FROM {self._prefix}audit")

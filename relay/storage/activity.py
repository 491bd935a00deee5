"""What a relay keeps for its operator: the audit log, and when each name was last seen."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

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


class ActivityStore(Protocol):
    async def record(self, events: Sequence[AuditEvent]) -> None: ...

    async def events(self, limit: int, room: str = "", since: float = 0) -> list[AuditEvent]:
        """The last `limit` that match, oldest first. `room` is an id or an identity."""

    async def see(self, sightings: Sequence[Sighting]) -> None:
        """Keeps the latest for each room and name. Those of a room that is gone are left out."""

    async def seen(self, uid: str) -> dict[str, float]:
        """By name."""

    async def last_used(self) -> dict[str, float]:
        """By room, its latest sighting."""

    async def clear_events(self) -> None: ...

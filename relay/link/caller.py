"""What a connection can ask of a relay, besides lines. Every module here is loaded at start."""

from dataclasses import dataclass, field
from typing import Any

from tailroom.protocol.rpc import Operations
from tailroom.relay.rooms.registry import Registry


@dataclass(slots=True)
class Peer:
    registry: Registry
    # The bridge in the relay's own process, which may host rooms without a key.
    local: bool = False
    # Stored with each line that it sends.
    origin: dict[str, Any] = field(default_factory=dict)


operation: Operations[Peer] = Operations()

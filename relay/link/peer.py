"""The other end of a connection, as the handlers of its calls see it."""

from dataclasses import dataclass, field
from typing import Any

from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.calls import RelayCall
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Caller


@dataclass(slots=True)
class Peer:
    registry: Registry
    # The bridge in the relay's own process, which may host rooms without a key.
    local: bool = False
    # Stored with each line that it sends.
    origin: EntryMeta = field(default_factory=EntryMeta)

    async def admit(self, call: RelayCall[Any]) -> Caller:
        """The holder of the call's token, in the room that the call is about."""
        return await self.registry.admit(call.token, call.room)


def room_of_host(call: RelayCall[Any]) -> str:
    """For calls that need a host's token, though its room may be closed or not exist."""
    if not tokens.is_host(call.token):
        raise TailroomError("that is not a host's credential", "forbidden")
    return tokens.room_of(call.token)

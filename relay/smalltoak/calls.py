"""Opening a hosted room to smalltoak clients."""

from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.relay.link.peer import Peer
from tailroom.relay.smalltoak import directory


async def smalltoak(peer: Peer, call: calls.Smalltoak) -> None:
    caller = await peer.registry.admit(call.token)
    caller.require_host("share it with smalltoak clients")
    if not call.shared:
        await directory.unshare(peer.registry, caller.room)
    elif peer.registry.smalltoak_token:
        await directory.share(peer.registry, caller.room)
    else:
        raise TailroomError(
            "the relay does not serve smalltoak; its operator must start it with --smalltoak",
            "no_smalltoak",
        )

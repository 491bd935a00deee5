"""Opening a hosted room to smalltoak clients."""

from tailroom.errors import TailroomError
from tailroom.relay.link.caller import Peer, operation
from tailroom.relay.smalltoak import directory


@operation
async def smalltoak(peer: Peer, token: str, shared: bool) -> None:
    caller = await peer.registry.admit(token)
    caller.require_host("share it with smalltoak clients")
    if not shared:
        await directory.unshare(peer.registry, caller.room)
    elif peer.registry.secrets.smalltoak:
        await directory.share(peer.registry, caller.room)
    else:
        raise TailroomError(
            "the relay does not serve smalltoak; its operator must start it with --smalltoak",
            "no_smalltoak",
        )

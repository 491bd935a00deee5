"""Reading and posting messages by their numbers."""

from typing import Annotated

from msgspec import Meta

from tailroom.protocol.frames import Natural
from tailroom.relay.link.caller import Peer, operation
from tailroom.relay.rooms import history, posting


@operation
async def messages(
    peer: Peer,
    token: str,
    limit: Annotated[int, Meta(ge=1, le=1000)],
    after: Natural | None = None,
    room: str = "",
) -> history.Page:
    """The first messages past `after`, or else the last of all."""
    found = (await peer.registry.admit(token, room)).room
    if after is None:
        return await history.before(found, None, limit)
    return await history.after(found, after, limit)


@operation
async def post(
    peer: Peer,
    token: str,
    text: str,
    room: str = "",
    client_id: posting.ClientId | None = None,
    reply_to: Natural | None = None,
    name: str = "",
) -> history.Message:
    """Posts as the seat. The host may give any `name`."""
    caller = await peer.registry.admit(token, room)
    return (await posting.post(caller, text, client_id, reply_to, name, peer.origin))[0]

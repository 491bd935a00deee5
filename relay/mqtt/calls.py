"""Letting a host publish its room as plain text."""

from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.relay.link.peer import Peer


async def plain_topic(peer: Peer, call: calls.PlainTopic) -> str | None:
    caller = await peer.admit(call)
    caller.require_host("publish it as plain text")
    if not peer.registry.switch_plain_topic:
        raise TailroomError("the room's relay has no broker; start it with --mqtt URL", "no_broker")
    return await peer.registry.switch_plain_topic(caller.room, call.on)

"""Keeps a relay at its broker, if it has one."""

from collections.abc import AsyncIterator

from tailroom.errors import TailroomError
from tailroom.relay.hub import Hub
from tailroom.relay.ops import Peer, operation
from tailroom.relay.services import service

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.relay.gateway.gateway import Gateway
    from tailroom.relay.gateway.plain import PlainTopics
    from tailroom.relay.server import Relay

_running: dict[Hub, tuple["Gateway", "PlainTopics"]] = {}


@service
async def mqtt(relay: "Relay") -> AsyncIterator[None]:
    if not relay.settings.mqtt:
        yield
        return
    from tailroom.relay.gateway.gateway import Gateway
    from tailroom.relay.gateway.plain import PlainTopics

    gateway = Gateway(relay.hub, relay.settings.mqtt, relay.identity)
    topics = PlainTopics(relay.hub, gateway)
    _running[relay.hub] = gateway, topics
    topics.tasks.start(gateway.run())
    try:
        await topics.resume()
        yield
    finally:
        del _running[relay.hub]
        await topics.tasks.stop()


def problem(hub: Hub) -> str | None:
    """Why the relay is not at its broker."""
    return _running[hub][0].problem if hub in _running else None


@operation
async def plain_topic(peer: Peer, token: str, on: bool, room: str = "") -> str | None:
    """Starts or stops publishing the room as plain text, and returns the topic."""
    caller = await peer.hub.admit(token, room)
    caller.require_host("publish it as plain text")
    if peer.hub not in _running:
        raise TailroomError("the room's relay has no broker; start it with --mqtt URL", "no_broker")
    return await _running[peer.hub][1].switch(caller.room, on)

"""Keeps a relay at its broker, if it has one."""

from collections.abc import AsyncIterator

from tailroom.errors import TailroomError
from tailroom.relay.link.caller import Peer, operation
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.services import service

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.relay.mqtt.gateway import Gateway
    from tailroom.relay.mqtt.plain_topics import PlainTopics
    from tailroom.relay.server import Relay

_running: dict[Registry, tuple["Gateway", "PlainTopics"]] = {}


@service
async def mqtt(relay: "Relay") -> AsyncIterator[None]:
    if not relay.settings.mqtt:
        yield
        return
    from tailroom.relay.mqtt.gateway import Gateway
    from tailroom.relay.mqtt.plain_topics import PlainTopics

    gateway = Gateway(relay.registry, relay.settings.mqtt, relay.identity)
    topics = PlainTopics(relay.registry, gateway)
    _running[relay.registry] = gateway, topics
    topics.tasks.start(gateway.run())
    try:
        await topics.resume()
        yield
    finally:
        del _running[relay.registry]
        await topics.tasks.stop()


def problem(registry: Registry) -> str | None:
    """Why the relay is not at its broker."""
    return _running[registry][0].problem if registry in _running else None


@operation
async def plain_topic(peer: Peer, token: str, on: bool, room: str = "") -> str | None:
    """Starts or stops publishing the room as plain text, and returns the topic."""
    caller = await peer.registry.admit(token, room)
    caller.require_host("publish it as plain text")
    if peer.registry not in _running:
        raise TailroomError("the room's relay has no broker; start it with --mqtt URL", "no_broker")
    return await _running[peer.registry][1].switch(caller.room, on)

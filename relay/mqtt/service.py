"""Keeps a relay connected to its broker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tailroom.relay.mqtt.gateway import Gateway
from tailroom.relay.mqtt.plain_topics import PlainTopics
from tailroom.relay.rooms.registry import Registry


@asynccontextmanager
async def at_broker(registry: Registry, url: str, identity: str) -> AsyncIterator[Gateway]:
    gateway = Gateway(registry, url, identity)
    topics = PlainTopics(registry, gateway)
    registry.switch_plain_topic = topics.switch
    topics.tasks.start(gateway.run())
    try:
        await topics.resume()
        yield gateway
    finally:
        await topics.tasks.stop()

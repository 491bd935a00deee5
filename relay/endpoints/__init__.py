"""The relay's HTTP endpoints. Every module here is loaded at start, and adds to `routes`."""

from dataclasses import dataclass

from aiohttp import web

from tailroom.relay.hub import Hub


@dataclass(repr=False)
class Secrets:
    """The tokens of endpoints that belong to no seat. An endpoint without one is off."""

    smalltoak: str = ""
    metrics: str = ""


HUB = web.AppKey("hub", Hub)
SECRETS = web.AppKey("secrets", Secrets)
routes = web.RouteTableDef()

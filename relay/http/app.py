"""The relay's HTTP endpoints. Every module here is loaded at start, and adds to `routes`."""

from aiohttp import web

from tailroom.relay.rooms.registry import Registry

REGISTRY = web.AppKey("registry", Registry)
routes = web.RouteTableDef()

"""The relay's HTTP endpoints. Every module here is loaded at start, and adds to `routes`."""

from aiohttp import web

from tailroom.relay.hub import Hub

HUB = web.AppKey("hub", Hub)
routes = web.RouteTableDef()

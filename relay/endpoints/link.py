"""The WebSocket over which bridges talk to the relay."""

from aiohttp import web

from tailroom import wire
from tailroom.channels import SocketChannel
from tailroom.relay.api import requests
from tailroom.relay.endpoints import HUB, routes
from tailroom.relay.session import serve_remote


@routes.get(wire.PATH)
async def link(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(max_msg_size=wire.MAX_FRAME, compress=False, heartbeat=30)
    await socket.prepare(request)
    await serve_remote(request.app[HUB], SocketChannel(socket), requests.origin(request))
    return socket

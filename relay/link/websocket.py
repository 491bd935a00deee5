"""The WebSocket over which bridges talk to the relay."""

from aiohttp import web

from tailroom.protocol import frames
from tailroom.protocol.channels import SocketChannel
from tailroom.relay.http import requests
from tailroom.relay.http.listener import connection_of
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.link.session import serve_remote


async def link(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(max_msg_size=frames.MAX_FRAME, compress=False, heartbeat=30)
    await socket.prepare(request)
    connection = connection_of(request)

    def allow(size: int | None) -> None:
        if connection:
            connection.allowance = size

    await serve_remote(
        request.app[REGISTRY], SocketChannel(socket), allow, requests.origin(request)
    )
    return socket


ROUTES = [web.get(frames.PATH, link)]

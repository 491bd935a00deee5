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
    connection, channel = connection_of(request), SocketChannel(socket, request.transport)

    def allow(size: int | None) -> None:
        channel.allow(size)
        if connection:
            connection.allowance = size

    is_early = frames.EARLY_HEADER in request.headers
    await serve_remote(request.app[REGISTRY], channel, allow, requests.origin(request), is_early)
    return socket


ROUTES = [web.get(frames.PATH, link)]

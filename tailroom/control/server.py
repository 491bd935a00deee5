"""Serving requests on a private Unix socket: one JSON line each way."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import TypeVar

import msgspec

from tailroom.errors import TailroomError, explain
from tailroom.platform import unix_socket
from tailroom.protocol import frames
from tailroom.protocol.rpc import Dispatcher
from tailroom.state import home

log = logging.getLogger("tailroom")

_Context = TypeVar("_Context")


@contextlib.asynccontextmanager
async def answering(
    socket: str, dispatcher: Dispatcher[_Context], context: _Context, logged_in: str
) -> AsyncIterator[None]:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            try:
                request = msgspec.json.decode(await reader.readline())
                reply = {"result": await dispatcher.answer(context, request["op"], request["args"])}
            except TailroomError as error:
                reply = {"error": str(error), "code": error.code}
            except Exception as error:
                log.exception("an operation failed")
                reply = {"error": f"{explain(error)}; see {logged_in}", "code": "error"}
            writer.write(msgspec.json.encode(reply) + b"\n")
            await writer.drain()

    home.remove(socket)
    with unix_socket.listening(socket) as listener:
        server = await asyncio.start_server(answer, sock=listener, limit=frames.MAX_FRAME)
        with contextlib.closing(server):
            yield

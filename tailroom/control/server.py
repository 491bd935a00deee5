"""Serving requests on a private socket or pipe: one JSON line each way."""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import TypeVar

import msgspec

from tailroom.errors import TailroomError, explain
from tailroom.platform import event_loop
from tailroom.protocol import frames
from tailroom.protocol.rpc import Dispatcher
from tailroom.state import home

log = logging.getLogger("tailroom")

_Context = TypeVar("_Context")


@contextlib.asynccontextmanager
async def answering(
    socket: str, dispatcher: Dispatcher[_Context], context: _Context, logged_in: str
) -> AsyncIterator[None]:
    async def answer(line: bytes) -> bytes:
        try:
            request = msgspec.json.decode(line)
            reply = {"result": await dispatcher.answer(context, request["op"], request["args"])}
        except TailroomError as error:
            reply = {"error": str(error), "code": error.code}
        except Exception as error:
            log.exception("an operation failed")
            reply = {"error": f"{explain(error)}; see {logged_in}", "code": "error"}
        return msgspec.json.encode(reply) + b"\n"

    home.remove(socket)
    async with event_loop.answering(socket, answer, frames.MAX_FRAME):
        yield

"""Typed requests and their handlers, for the relay's calls and the control sockets."""

import functools
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, get_args

import msgspec

from tailroom.errors import TailroomError

Reply = TypeVar("Reply")
_Context = TypeVar("_Context")


class Request(msgspec.Struct, Generic[Reply]):
    """The fields are the arguments, and the type parameter is the type of the reply."""

    # Set where the operation's name is that of a class in another protocol.
    wire_name: ClassVar[str] = ""

    @classmethod
    @functools.cache
    def op(cls) -> str:
        """Its name on the wire: `CreateSub` is `create_sub`."""
        return cls.wire_name or re.sub(r"\B(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def handled_by(cls, run: Callable[[_Context, Self], Awaitable[Reply]]) -> "Handler[_Context]":
        return Handler(cls, run)

    def args(self) -> dict[str, object]:
        fields: dict[str, object] = msgspec.to_builtins(self, builtin_types=[bytes])
        return fields

    def parse_reply(self, received: object) -> Reply:
        [shape] = get_args(vars(type(self))["__orig_bases__"][0])
        try:
            reply: Reply = msgspec.convert(received, shape)
        except msgspec.ValidationError as error:
            raise TailroomError(
                f"the answer to {self.op()} is not valid ({error}); upgrade tailroom on both sides",
                "bad_frame",
            ) from None
        return reply


class Handler(NamedTuple, Generic[_Context]):
    request: type[Request[Any]]
    run: Callable[[_Context, Any], Awaitable[Any]]


class Dispatcher(Generic[_Context]):
    def __init__(self, *handlers: Handler[_Context]) -> None:
        self._handlers = {handler.request.op(): handler for handler in handlers}

    async def call(self, context: _Context, request: Request[Reply]) -> Reply:
        reply: Reply = await self._handlers[request.op()].run(context, request)
        return reply

    async def answer(self, context: _Context, op: str, args: Mapping[str, object]) -> object:
        """Checks and runs a request as it came over the wire."""
        if op not in self._handlers:
            raise TailroomError(
                f"there is no operation {op[:40]!r}; upgrade tailroom", "unknown_op"
            )
        try:
            request = msgspec.convert(args, self._handlers[op].request)
        except msgspec.ValidationError as error:
            raise TailroomError(f"bad arguments for {op}: {error}", "bad_request") from None
        return await self.call(context, request)

"""Named operations with checked arguments, for the relay's calls and the control socket."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import msgspec

from tailroom.errors import TailroomError

_Context = TypeVar("_Context")
_Handler = TypeVar("_Handler", bound=Callable[..., Awaitable[Any]])


class Operations(Generic[_Context]):
    """Use as a decorator. A handler takes the context, then annotated keyword arguments."""

    def __init__(self) -> None:
        self._handlers: dict[str, Callable[..., Awaitable[Any]]] = {}
        self._shapes: dict[str, type[msgspec.Struct]] = {}

    def __call__(self, handler: _Handler) -> _Handler:
        self._handlers[handler.__name__] = handler
        return handler

    async def run(self, context: _Context, op: str, args: dict[str, Any]) -> Any:
        if op not in self._handlers:
            raise TailroomError(
                f"there is no operation {op[:40]!r}; upgrade tailroom", "unknown_op"
            )
        try:
            checked = msgspec.convert(args, self._shape(op))
        except msgspec.ValidationError as error:
            raise TailroomError(f"bad arguments for {op}: {error}", "bad_request") from None
        return await self._handlers[op](context, **msgspec.structs.asdict(checked))

    def _shape(self, op: str) -> type[msgspec.Struct]:
        if op not in self._shapes:
            _, *parameters = inspect.signature(self._handlers[op]).parameters.values()
            fields: list[Any] = [
                (
                    each.name,
                    each.annotation,
                    *([] if each.default is each.empty else [each.default]),
                )
                for each in parameters
            ]
            self._shapes[op] = msgspec.defstruct(op, fields, kw_only=True)
        return self._shapes[op]

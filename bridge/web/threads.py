"""Work on files, which is slow, and commands, which call back into this process."""

from collections.abc import Callable
from typing import TypeVar

from tailroom.errors import TailroomError, explain
from tailroom.platform import threads

_T = TypeVar("_T")


async def in_thread(work: Callable[[], _T]) -> _T:
    try:
        return await threads.in_thread(work)
    except OSError as error:
        raise TailroomError(explain(error), "storage") from error

"""The reader's position, kept in step with the screen."""

import asyncio
import contextlib
from functools import partial

from tailroom.chat.messages import Line
from tailroom.errors import TailroomError
from tailroom.join.attention.position import Position
from tailroom.join.attention.standing import Standing
from tailroom.join.presence.listening import Listening
from tailroom.platform import threads


class Reading:
    """One visit to one room."""

    def __init__(self, chat: str, name: str) -> None:
        self._position = Position(chat, name)
        self.standing = Standing()
        self._seen: list[list[Line]] = []
        self._turn = asyncio.Lock()

    async def listen(self) -> None:
        """Shows the reader as listening, until it is cancelled."""
        position = self._position
        with contextlib.suppress(TailroomError, OSError), Listening(position.chat, position.name):
            await asyncio.Event().wait()

    def saw(self, lines: list[Line]) -> None:
        if lines and lines not in self._seen[-1:]:
            self._seen.append(lines)

    async def update(self) -> Standing:
        async with self._turn:
            seen, self._seen = self._seen, []
            position = self._position
            # The overview tells of a file that cannot be read.
            with contextlib.suppress(TailroomError, OSError):
                self.standing = await threads.in_thread(
                    partial(position.saw, *seen) if seen else position.look
                )
            return self.standing

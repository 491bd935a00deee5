"""Appending each of the page's posts once, though a tab sends it until it gets an answer."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable

_REMEMBERED = 200


class Posts:
    """`save` is called after each post, to store `done`."""

    def __init__(self, done: Iterable[str], save: Callable[[], None]) -> None:
        self.done, self._save = deque(done, _REMEMBERED), save
        self._posting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def once(self, chat: str, client_id: str, post: Callable[[], Awaitable[None]]) -> None:
        async def attempt() -> None:
            async with self._posting[chat]:
                if client_id not in self.done:
                    await post()
                    self.done.append(client_id)
                    self._save()

        # A tab that reloads cancels its request, but not the append.
        await asyncio.shield(attempt())

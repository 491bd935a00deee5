"""What attachments need of an MCP server."""

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from tailroom.errors import TailroomError
from tailroom.join.agents.hooks import quote
from tailroom.join.inbox.batch import Batch
from tailroom.state import home


def refuse_hidden(paths: Iterable[str]) -> None:
    """A runtime's rules on reading do not hold here, and a peer may ask for `~/.ssh/id_rsa`."""
    user, own = Path(home.real_path("~")), Path(home.real_path(home.root()))
    for given in paths:
        path = Path(home.real_path(given.replace("\0", "")))
        top = [each for each in (path, *path.parents) if each.parent == user]
        is_hidden = top and top[0].name.startswith(".") and not path.is_relative_to(own)
        if is_hidden and not Path(os.getcwd()).is_relative_to(top[0]):
            raise TailroomError(
                f"cannot attach {given}: {top[0]} is hidden, and may hold secrets; if your user "
                "wants it sent, run `tailroom say --attach` in the shell",
                "bad_file",
            )


class _NotAwaited(Exception):
    def __init__(self, chat: str, batch: Batch, lines: tuple[str, ...]) -> None:
        self.chat, self.batch, self.lines = chat, batch, lines


async def after_arrival(take: Callable[[Callable[[str, Batch], list[str]]], str]) -> str:
    """Waits for a batch's files before it is taken, so that a cancel meanwhile loses nothing."""
    awaited: dict[tuple[str, ...], list[str]] = {}

    def notes(chat: str, batch: Batch) -> list[str]:
        found = batch.messages() if batch.may_attach else []
        lines = tuple(each.line for message in found for each in message.attachments)
        if lines and lines not in awaited:
            raise _NotAwaited(chat, batch, lines)
        return awaited.get(lines, [])

    while True:
        try:
            return take(notes)
        except _NotAwaited as due:
            awaited[due.lines] = await asyncio.to_thread(quote.files, due.chat, due.batch)

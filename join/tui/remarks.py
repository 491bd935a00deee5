"""Keeps what is shown beside the lines up to date: receipts, and what replies answer."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

from tailroom.errors import TailroomError
from tailroom.join.tui import receipts, replies
from tailroom.join.tui.commands import Seat
from tailroom.join.tui.transcript import Transcript
from tailroom.platform import threads
from tailroom.platform.tasks import wait_at_most

# Seconds before the relay is asked again, and between two looks at which replies are on screen.
_ASK_EVERY, _LOOK_EVERY = 1.5, 0.25


async def keep_receipts(shown: Transcript, seat: Callable[[], Seat], posted: asyncio.Event) -> None:
    while True:
        posted.clear()
        remarks = shown.remarks
        with contextlib.suppress(TailroomError, OSError):
            look = partial(receipts.notes, seat().room, seat().written)
            remarks.receipts = await threads.in_thread(look)
        shown.redraw()
        await wait_at_most(_ASK_EVERY, posted)


async def keep_quotes(shown: Transcript, seat: Callable[[], Seat]) -> None:
    while True:
        chat, quotes = seat().chat, shown.remarks.quotes
        for wanted in shown.unquoted():
            with contextlib.suppress(OSError):
                quote = await threads.in_thread(partial(replies.quote, chat, wanted))
                if quote is not None:
                    quotes[wanted] = quote
                    shown.redraw()
        await asyncio.sleep(_ASK_EVERY if shown.unquoted() else _LOOK_EVERY)

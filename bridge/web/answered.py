"""The keys of the messages that replies name by number, so that a quote needs no relay."""

import asyncio
import contextlib
import os
import re
from functools import partial

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.chat import keys, messages
from tailroom.errors import TailroomError
from tailroom.platform import real_paths
from tailroom.protocol.calls import OneMessage
from tailroom.state import home, paths

_REPLY = re.compile("⟨re #([0-9]{1,18})[ ⟩]".encode())
_GATHER = 0.3
# Bytes at the end of a chat in which replies are looked for, and how many are remembered.
_REACH, _KEPT = 1 << 20, 1000


async def from_relay(room: ServedRoom, number: int) -> messages.Message:
    found = await room.call(OneMessage(number))
    return messages.of_raw(found.raw, found.author, room.style.grammar)


def known(chat: str) -> dict[str, str]:
    """By number."""
    return home.cached(paths.answered(chat), "keys", {})


async def note_answered(_: Daemon, room: ServedRoom) -> None:
    changed, read = asyncio.Event(), 0
    room.listeners.append(changed.set)
    while room.link:
        await changed.wait()
        await asyncio.sleep(_GATHER)
        changed.clear()
        # The next change, or the link's return, brings another try.
        with contextlib.suppress(TailroomError, OSError):
            if room.is_open and room.is_synced:
                numbers, end = await room.mount.call(partial(_replies, room.record.file, read))
                await _note(room, numbers)
                read = end


def _replies(chat: str, read: int) -> tuple[list[str], int]:
    """The numbers that are named past an offset, and where the whole lines end."""
    with open(chat, "rb", opener=real_paths.open_regular) as file:
        size = file.seek(0, os.SEEK_END)
        start = file.seek(max(read if read <= size else 0, size - _REACH))
        text = file.read(_REACH)
    numbers = [each.decode() for each in _REPLY.findall(text)[-_KEPT:]]
    return numbers, start + text.rfind(b"\n") + 1


async def _note(room: ServedRoom, numbers: list[str]) -> None:
    noted = known(room.record.file) if numbers else {}
    if not (new := [each for each in dict.fromkeys(numbers) if each not in noted]):
        return
    for number in new:
        try:
            noted[number] = keys.of(await from_relay(room, int(number)))
        except TailroomError as error:
            if error.code != "unknown_message":
                raise
    home.save(paths.answered(room.record.file), {"keys": dict([*noted.items()][-_KEPT:])})

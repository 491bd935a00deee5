"""Telling other machines who reads here, and passing on their loop guard's notice."""

import asyncio
import contextlib
import os
from collections import defaultdict
from typing import Any

from tailroom import names
from tailroom.bridge.daemon import Daemon, feature
from tailroom.bridge.room import Room
from tailroom.chatfile import ChatFile
from tailroom.errors import TailroomError
from tailroom.join.presence import local, reports, roster
from tailroom.join.presence.members import speaks_here
from tailroom.join.reading import cursor
from tailroom.join.waking import guard
from tailroom.standing import Standing
from tailroom.tasks import wait_at_most

# The relay syncs each card to disk and sends it to everyone.
_GATHER = 1.0
# A listener that is killed leaves no event.
_RECHECK_LISTENERS = 5.0
# What fits on a card.
_MAX_INSTANCES = 8
_MAX_ROSTER = 40


@feature
async def share_presence(daemon: Daemon, room: Room) -> None:
    if not room.link:
        return
    changed = asyncio.Event()
    sharer = _Sharer(room)

    def note(*_: str) -> None:
        changed.set()

    folder = cursor.folder(room.record.file)
    os.makedirs(folder, exist_ok=True)
    daemon.watches.add(folder, note)
    room.listeners.append(note)
    try:
        while True:
            await asyncio.sleep(_GATHER)
            changed.clear()
            # The next change, or the link's return, brings another try.
            with contextlib.suppress(TailroomError, OSError):
                if room.is_open and room.is_synced:
                    await sharer.share()
            await wait_at_most(sharer.recheck, changed)
    finally:
        daemon.watches.remove(folder, note)


class _Sharer:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._paused: set[str] = set()
        self.recheck: float | None = None

    async def share(self) -> None:
        standing = Standing(self._room.record.file)
        told = standing.info.get("cards", {})
        self._pass_on_pause(standing)
        tokens = {names.fold(name): token for name, token in self._room.record.seats.items()}
        for seat, card in self._cards(standing, told).items():
            if any(told.get(seat, {}).get(key) != value for key, value in card.items()):
                whose = {"token": tokens[seat]} if standing.is_guest else {"name": seat}
                await self._room.call("card", changes=card, **whose)

    def _cards(self, standing: Standing, told: dict[str, Any]) -> dict[str, dict[str, Any]]:
        with ChatFile(standing.chat) as file:
            here, listed = reports.gather(standing, file), roster.listed(file)
        listens = any(report["listening"] for report in here.values())
        self.recheck = _RECHECK_LISTENERS if listens else None
        seats = list(map(names.fold, standing.state.get("seats", ())))
        cards: dict[str, dict[str, Any]] = defaultdict(lambda: {"presence": {}})
        for name, report in (
            {seat: {"machine": reports.machine()} for seat in seats} | here
        ).items():
            seat = names.seat_of(name)
            if speaks_here(standing, seat) and standing.admits(name):
                presence = cards[seat]["presence"]
                if len(presence) < _MAX_INSTANCES:
                    presence[name] = local.shareable(report)
        for seat in seats[:1]:
            dropped = [name for name in roster.on_card(told.get(seat, {})) if name not in listed]
            rows = [*listed.items(), *((name, "") for name in dropped)]
            cards[seat]["roster"] = dict(rows[:_MAX_ROSTER]) or None
        return cards

    def _pass_on_pause(self, standing: Standing) -> None:
        before = self._paused
        self._paused = {
            name
            for name, told in local.remote(standing).items()
            if told.get("paused") and not speaks_here(standing, names.seat_of(name))
        }
        if self._paused - before:
            guard.announce(standing)

"""Telling other machines who reads here, and passing on their loop guard's notice."""

import asyncio
import contextlib
from collections import defaultdict
from typing import Any

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.agents.hooks import loop_guard
from tailroom.join.presence import local, reports, stitchpad_roster
from tailroom.join.presence.members import speaks_here
from tailroom.platform import system
from tailroom.platform.tasks import wait_at_most
from tailroom.protocol import calls
from tailroom.state import home, paths
from tailroom.state.permissions import Permissions

# The relay syncs each card to disk and sends it to everyone.
_GATHER = 1.0
# A listener that is killed leaves no event.
_RECHECK_LISTENERS = 5.0
# What fits on a card.
_MAX_INSTANCES = 8
_MAX_ROSTER = 40


async def share_presence(daemon: Daemon, room: ServedRoom) -> None:
    if not room.link:
        return
    changed = asyncio.Event()
    sharer = _Sharer(room)

    def note(*_: str) -> None:
        changed.set()

    folder = home.make(paths.readers(room.record.file))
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
    def __init__(self, room: ServedRoom) -> None:
        self._room = room
        self._paused: set[str] = set()
        self.recheck: float | None = None

    async def share(self) -> None:
        permissions = Permissions(self._room.record.file)
        told = permissions.info.get("cards", {})
        self._pass_on_pause(permissions)
        tokens = {names.fold(name): token for name, token in self._room.record.seats.items()}
        for seat, card in self._cards(permissions, told).items():
            if any(told.get(seat, {}).get(key) != value for key, value in card.items()):
                token = tokens[seat] if permissions.is_guest else ""
                await self._room.call(calls.Card(card, seat, token=token))

    def _cards(self, permissions: Permissions, told: dict[str, Any]) -> dict[str, dict[str, Any]]:
        with ChatFile(permissions.chat) as file:
            here, listed = reports.gather(permissions, file), stitchpad_roster.listed(file)
        listens = any(report["listening"] for report in here.values())
        self.recheck = _RECHECK_LISTENERS if listens else None
        seats = list(map(names.fold, permissions.state.get("seats", ())))
        cards: dict[str, dict[str, Any]] = defaultdict(lambda: {"presence": {}})
        seated = {seat: {"machine": system.machine_name()} for seat in seats}
        for name, report in (seated | here).items():
            seat = names.seat_of(name)
            if speaks_here(permissions, seat) and permissions.admits(name):
                presence = cards[seat]["presence"]
                if len(presence) < _MAX_INSTANCES:
                    presence[name] = local.shareable(report)
        for seat in seats[:1]:
            dropped = [
                name for name in stitchpad_roster.on_card(told.get(seat, {})) if name not in listed
            ]
            rows = [*listed.items(), *((name, "") for name in dropped)]
            cards[seat]["roster"] = dict(rows[:_MAX_ROSTER]) or None
        return cards

    def _pass_on_pause(self, permissions: Permissions) -> None:
        before = self._paused
        self._paused = {
            name
            for name, told in local.remote(permissions).items()
            if told.get("paused") and not speaks_here(permissions, names.seat_of(name))
        }
        if self._paused - before:
            loop_guard.announce(permissions)

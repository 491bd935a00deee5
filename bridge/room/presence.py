"""Telling other machines who reads here, and passing on their loop guard's notice."""

import asyncio
import contextlib
from collections import defaultdict
from functools import partial

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.receipts import ReaderNumbers
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.agents.hooks import loop_guard
from tailroom.join.attention.standing import Standing
from tailroom.join.presence import listening, local, people, reports, stitchpad_roster
from tailroom.join.presence.outline import Outline
from tailroom.join.room import receipts
from tailroom.platform import system
from tailroom.platform.tasks import wait_at_most
from tailroom.protocol import calls
from tailroom.state import home, paths, positions
from tailroom.state.permissions import Permissions

# Seconds for which changes gather, and between two cards for each member: the relay syncs each
# card to disk and sends it to everyone.
_GATHER, _PAUSE_A_MEMBER, _PAUSE_AT_MOST = 0.02, 0.04, 1.0
# A listener that is killed leaves no event.
_RECHECK_LISTENERS = 1.0
# What fits on a card.
_MAX_INSTANCES = 8
_MAX_ROSTER = 40
# By seat.
_Cards = dict[str, dict[str, object]]


async def share_presence(daemon: Daemon, room: ServedRoom) -> None:
    if not room.link:
        return
    changed = asyncio.Event()
    sharer, chat = _Sharer(room), room.record.file
    listeners_now = partial(room.mount.call, partial(listening.listeners, chat))

    def note(*_: str) -> None:
        changed.set()

    folders = [home.make(paths.readers(chat)), home.make(positions.folder(chat))]
    for folder in folders:
        daemon.watches.add(folder, note)
    room.listeners.append(note)
    try:
        while True:
            await asyncio.sleep(_GATHER)
            changed.clear()
            listeners = await listeners_now()
            # The next change, or the link's return, brings another try.
            with contextlib.suppress(TailroomError, OSError):
                if room.is_open and room.is_synced:
                    await sharer.share()
            await asyncio.sleep(min(_PAUSE_AT_MOST, _PAUSE_A_MEMBER * len(room.members)))
            while not changed.is_set() and listeners == await listeners_now():
                await wait_at_most(_RECHECK_LISTENERS if listeners else None, changed)
    finally:
        for folder in folders:
            daemon.watches.remove(folder, note)


class _Sharer:
    def __init__(self, room: ServedRoom) -> None:
        self._room = room
        self._paused: set[str] = set()
        self._positions = ReaderNumbers(room)

    async def share(self) -> None:
        permissions = await self._room.mount.call(partial(Permissions, self._room.record.file))
        told = permissions.info.get("cards", {})
        await self._room.mount.call(partial(self._pass_on_pause, permissions))
        tokens = {names.fold(name): token for name, token in self._room.record.seats.items()}
        for seat, card in (await self._cards(permissions, told)).items():
            whose = receipts.card_here(permissions, seat)
            if any(told.get(whose, {}).get(key) != value for key, value in card.items()):
                token = tokens[seat] if permissions.is_guest else ""
                await self._room.call(calls.Card(card, whose, token=token))

    async def _cards(self, permissions: Permissions, told: _Cards) -> _Cards:
        read = partial(_read, permissions, self._positions.outline)
        here, listed, persons = await self._room.mount.call(read)
        for name, reader in here.items():
            if "offset" in reader:
                place = reader["offset"], reader["skipped"]
                reader["given"], reader["seen"] = await self._positions.of_reader(name, *place)
        for name, standing in persons.items():
            reader = here.setdefault(name, {"machine": system.machine_name()})
            given, seen = await self._positions.of_person(name, standing)
            reader["given"] = max(given, reader.get("given", 0))
            reader["seen"] = reader.get("seen", []) + seen
        seats = list(map(names.fold, permissions.state.get("seats", ())))
        by_seat: dict[str, dict[str, local.Report]] = defaultdict(dict)
        seated = {seat: {"machine": system.machine_name()} for seat in seats}
        for name, report in (seated | here).items():
            seat = names.seat_of(name)
            if permissions.speaks_here(seat) and permissions.admits(name):
                presence = by_seat[seat]
                if len(presence) < _MAX_INSTANCES:
                    presence[name] = local.shareable(report)
        cards: _Cards = {seat: {"presence": presence} for seat, presence in by_seat.items()}
        hosts = names.fold(permissions.owner) if permissions.is_guest else None
        for seat in [each for each in seats if each != hosts][:1]:
            dropped = [
                name for name in stitchpad_roster.on_card(told.get(seat, {})) if name not in listed
            ]
            rows = [*listed.items(), *((name, "") for name in dropped)]
            cards.setdefault(seat, {"presence": {}})["roster"] = dict(rows[:_MAX_ROSTER]) or None
        return cards

    def _pass_on_pause(self, permissions: Permissions) -> None:
        before = self._paused
        self._paused = {
            name
            for name, told in local.remote(permissions).items()
            if told.get("paused") and not permissions.speaks_here(names.seat_of(name))
        }
        if self._paused - before:
            loop_guard.announce(permissions)


def _read(
    permissions: Permissions, outline: Outline
) -> "tuple[dict[str, local.Report], dict[str, str], dict[str, Standing]]":
    with ChatFile(permissions.chat) as file:
        here, listed = reports.gather(permissions, file, outline), stitchpad_roster.listed(file)
        return here, listed, people.standings(permissions, file)

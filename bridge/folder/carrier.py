"""Runs one room's folder route on the event loop."""

import asyncio
import os
import time
from functools import partial
from typing import Any

from msgspec.structs import replace

from tailroom import access, home, watch
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.folder import shelf
from tailroom.bridge.folder.exchange import Exchange
from tailroom.bridge.folder.pulse import Pulse
from tailroom.bridge.folder.seating import Seating
from tailroom.bridge.folder.signing import Signer
from tailroom.bridge.folder.spool import Batch, Beacon, Signed
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.bridge.room import Room
from tailroom.errors import explain
from tailroom.threads import in_thread

# Seconds between looks at the folder: on a mount that sends no events while some machine depends
# on it, and otherwise. The slow look takes longer to go round many rooms.
_LOOK_FAST, _LOOK_SLOW, _LOOKS_A_SECOND = 0.04, 2.0, 2
# Seconds for which acknowledgements gather, while some machine depends on them, and otherwise.
_ACK_FAST, _ACK_SLOW = 0.2, 2.0
_NEEDED_FOR = 90.0
# A guest gives its relay this long, so that the host does not forward what needs no forwarding.
_RELAY_FIRST = 0.03
_HUNG = 5.0


class Carrier:
    def __init__(self, daemon: Daemon, room: Room, shared: str) -> None:
        self._daemon, self._room, self._shared = daemon, room, shared
        self._signer = Signer(room.record)
        self._pulse = Pulse()
        self._exchange: Exchange | None = None
        self._shelf = self._new_shelf()
        self._seating = Seating(room, self._signer.key)
        self._wake = asyncio.Event()
        self._problem: str | None = None
        # What was read and is not yet taken, and what should be written and is not yet.
        self._changed: dict[str, list[Signed]] = {}
        self._spool: dict[str, bytes] = {}
        self._beacon: tuple[Beacon, bytes] | None = None
        self._forgotten: set[bytes] = set()
        self._written: dict[str, bytes] | None = None
        self._has_read = self._had_event = self._eventless = False
        self._due = self._look_at = self._mend_at = self._beacon_at = 0.0
        self._needed_until = self._unsent_since = 0.0

    async def run(self) -> None:
        room, watches = self._room, self._daemon.watches
        room.listeners.append(self._wake.set)
        room.reporters.append(self._report)
        beside = os.path.dirname(room.record.file)
        watches.add(beside, self._sidecar_changed)
        try:
            while True:
                await self._turn()
                pause = max(0.001, min(self._due, self._look_at) - time.monotonic())
                timer = asyncio.get_running_loop().call_later(pause, self._wake.set)
                await self._wake.wait()
                timer.cancel()
        finally:
            watches.remove(beside, self._sidecar_changed)
            watches.remove(self._shelf.path, self._folder_changed)

    async def _turn(self) -> None:
        self._wake.clear()
        now, self._due, files = time.monotonic(), float("inf"), None
        ruling = self._daemon.rooms.get(self._room.record.parent, self._room)
        if (mirror := self._room.keeper.mirror) and ruling.info and self._has_history(mirror):
            with self._room.keeper.guarded():
                files = self._think(mirror, ruling, now)
        self._tell()
        if files is None:
            # A failure steps the room, which must not bring us straight back.
            self._wake.clear()
            self._look_at = now + _LOOK_SLOW
        elif files != self._written or now >= self._look_at:
            await self._visit(files)

    def _has_history(self, mirror: Mirror) -> bool:
        """Without it, the others would spool all that the relay is about to bring."""
        journal = mirror.journal
        return journal.caught_up if self._room.is_open else bool(journal.ledger.get("cursor"))

    def _think(self, mirror: Mirror, ruling: Room, now: float) -> dict[str, bytes]:
        """Takes in what was read, and returns what our files should be."""
        if not self._exchange or self._exchange.journal is not mirror.journal:
            self._exchange = Exchange(mirror.journal, self._signer)
            self._shelf, self._changed, self._has_read = self._new_shelf(), {}, False
            self._look_at = self._mend_at = 0
        exchange, changed, self._changed = self._exchange, self._changed, {}
        exchange.note(changed)
        before, host = self._seating.roster, exchange.peers.get(self._seating.roster.host or "")
        self._seating.update(ruling, host.beacon if host else None)
        exchange.meet(self._seating.roster)
        if self._seating.roster.keys != before.keys:
            self._look_at = 0
        if self._seating.is_out:
            # The relay may come back before the host has told it.
            mirror.publish_after = float("inf")
            return {}
        if exchange.take(self._seating.roster, now):
            self._room.keeper.step()
            if self._written is not None and changed:
                self._pulse.heard(now)
        for peer in exchange.peers.values():
            if peer.beacon and shelf.beacon_name(peer.key) in changed:
                self._pulse.echoed(peer.beacon.echoes.get(self._signer.key), now)
                if peer.beacon.asked or self._pulse.question:
                    self._needed_until = now + _NEEDED_FOR
        self._follow_ending(exchange, mirror)
        forgotten = exchange.outgoing.newly_forgotten()
        if forgotten and self._room.record.host_token:
            self._forgotten, self._look_at = self._forgotten | forgotten, 0
        if now >= (start := self._may_spool_at(mirror, now)) or forgotten:
            self._spool = exchange.spool_files()
        else:
            self._due = min(self._due, start)
        return self._spool | {shelf.beacon_name(self._signer.key): self._beacon_file(exchange, now)}

    def _follow_ending(self, exchange: Exchange, mirror: Mirror) -> None:
        host, chat = exchange.peers.get(self._seating.roster.host or ""), self._room.record.file
        if self._room.is_open or not host or not host.beacon or mirror.is_behind:
            return
        ended, memory = host.beacon.ended, exchange.memory
        if ended is not None and host.row >= ended and not memory.ended:
            access.mark_ended(chat)
            memory.ended = True
        elif ended is None and memory.ended:
            home.remove(access.end_path(chat))
            memory.ended = False

    def _may_spool_at(self, mirror: Mirror, now: float) -> float:
        room = self._room
        waits = room.record.is_guest and room.is_open and mirror.journal.ledger.unsent_lines()
        self._unsent_since = (self._unsent_since or now) if waits else 0
        return max(mirror.publish_after, self._unsent_since + _RELAY_FIRST)

    def _beacon_file(self, exchange: Exchange, now: float) -> bytes:
        self._pulse.ask(not self._room.is_open, now)
        new = replace(exchange.beacon(), asked=self._pulse.question)
        if self._room.record.host_token:
            new.seats, new.revoked = self._seating.roster.seats, self._seating.roster.revoked
            if access.has_ended(self._room.record.file):
                new.ended = exchange.last_shared_row()
        if self._beacon and (old := self._beacon[0]) != new:
            at = self._beacon_at + (_ACK_FAST if now < self._needed_until else _ACK_SLOW)
            if now >= at or replace(new, read=old.read, marks=old.marks) != old:
                self._beacon = None
            else:
                self._due = min(self._due, at)
        if not self._beacon:
            self._beacon, self._beacon_at = (new, self._signer.seal(new)), now
        return self._beacon[1]

    async def _visit(self, files: dict[str, bytes]) -> None:
        """Writes and reads. The first visit only reads, since lines may have been forgotten."""
        assert self._exchange
        peers = set() if self._seating.is_out else set(self._exchange.peers)
        dead = self._seating.roster.dead_keys | (
            self._exchange.memory.keys - self._seating.roster.keys
        )
        writes, forgotten = self._has_read, set(self._forgotten)
        # On a network mount each call is a round trip, so most visits make as few as they can.
        closely = time.monotonic() >= self._mend_at or bool(forgotten or self._problem)
        looks = closely or time.monotonic() >= self._look_at

        def work() -> None:
            if forgotten:
                self._shelf.purge(partial(_holds, forgotten))
            try:
                if writes and closely:
                    self._shelf.mend(files, dead)
                elif writes:
                    self._shelf.write(files)
            finally:
                # A folder that is full can still be read.
                self._changed |= self._shelf.read(peers, closely) if looks else {}

        self._look_at = float("inf") if looks else self._look_at
        visit = asyncio.ensure_future(in_thread(work))
        try:
            while not (await asyncio.wait([visit], timeout=_HUNG))[0]:
                self._problem = "it does not answer"
                self._tell()
            visit.result()
            if self._changed:
                self._eventless, self._had_event = not self._had_event, False
            self._problem, self._forgotten = None, self._forgotten - forgotten
            self._daemon.watches.add(self._shelf.path, self._folder_changed)
        except OSError as error:
            self._problem = explain(error)
        finally:
            visit.cancel()
        now = time.monotonic()
        slow = max(_LOOK_SLOW, len(self._daemon.rooms) / _LOOKS_A_SECOND)
        pause = _LOOK_FAST if self._eventless and now < self._needed_until else slow
        self._mend_at = now + slow if closely and writes else self._mend_at
        self._look_at = min(self._look_at, now + pause)
        self._written, self._has_read = files if writes else None, True
        if self._changed or not writes:
            self._wake.set()

    @property
    def _carries(self) -> bool:
        room = self._room
        if room.is_open or not room.keeper.mirror or self._seating.is_out or self._problem:
            return False
        return self._pulse.is_alive(time.monotonic())

    def _tell(self) -> None:
        self._room.save_state(by_folder=self._carries or None)

    def _report(self, status: dict[str, Any]) -> None:
        room, trip = self._room, self._pulse.round_trip
        if self._carries and self._exchange:
            with room.keeper.guarded():
                unsent = self._exchange.journal.ledger.unsent_lines()
                status["pending"] += self._exchange.unconfirmed_lines() - unsent
            status |= {"connected": True, "route": "folder", "url": self._shared, "problem": None}
            status["round_trip_ms"] = None if trip is None else round(trip * 1000, 2)
        elif self._problem or not (room.is_open or self._seating.is_out):
            why = self._problem or "no other machine answers there"
            status["failed"] = status.get("failed", {}) | {"folder": f"{self._shared}: {why}"}

    def _new_shelf(self) -> shelf.Shelf:
        return shelf.Shelf(self._shared, self._room.record.uid, self._signer.key)

    def _folder_changed(self, path: str) -> None:
        if path == watch.EVERYTHING or self._signer.key not in path:
            self._had_event, self._look_at = True, 0
            self._wake.set()

    def _sidecar_changed(self, path: str) -> None:
        if path.startswith(self._room.record.file + "."):
            self._wake.set()


def _holds(forgotten: set[bytes], signed: Signed) -> bool:
    runs = signed.content.runs if isinstance(signed.content, Batch) else []
    return any(not forgotten.isdisjoint(run.living().line_ids()) for run in runs)

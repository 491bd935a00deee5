"""Runs one room's folder route on the event loop."""

import asyncio
import os
import time
from functools import partial

from msgspec.structs import replace

from tailroom import version
from tailroom.bridge.attachments.local_files import LocalFiles
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.shared_folder import directory
from tailroom.bridge.shared_folder.file_exchange import FileExchange
from tailroom.bridge.shared_folder.heartbeat import Heartbeat
from tailroom.bridge.shared_folder.io_scheduler import IoScheduler
from tailroom.bridge.shared_folder.key_exchange import KeyExchange
from tailroom.bridge.shared_folder.peers import Peers
from tailroom.bridge.shared_folder.signing import Signer
from tailroom.bridge.shared_folder.spool import PeerState
from tailroom.control.requests import RoomStatus
from tailroom.files import access_list
from tailroom.protocol import style_settings

# Seconds for which acknowledgements gather, while some machine depends on them, and otherwise.
_ACK_FAST, _ACK_SLOW = 0.2, 2.0
_NEEDED_FOR = 90.0
# A guest gives its relay this long, so that the host does not forward what needs no forwarding.
_RELAY_FIRST = 0.03
_RETRY = 2.0


class SyncLoop:
    def __init__(self, daemon: Daemon, room: ServedRoom, shared: str, attached: LocalFiles) -> None:
        self._daemon, self._room, self._shared = daemon, room, shared
        self._signer = Signer(room.record)
        self._heartbeat = Heartbeat()
        self._keys = KeyExchange(room, self._signer.key)
        self._wake = asyncio.Event()
        folder = directory.of_room(shared, room.record.uid)
        self._attachments = FileExchange(folder, self._signer.key, attached)
        attached.on_news.append(lambda _: self._wake.set())
        self._peers: Peers | None = None
        self._io = self._new_scheduler()
        self._spool: dict[str, bytes] = {}
        self._state: tuple[PeerState, bytes] | None = None
        self._due = self._state_at = self._needed_until = self._unsent_since = 0.0

    async def run(self) -> None:
        room, watches = self._room, self._daemon.watches
        room.listeners.append(self._wake.set)
        room.reporters.append(self._report)
        room.tasks.start(self._attachments.run())
        beside = os.path.dirname(room.record.file)
        watches.add(beside, self._sidecar_changed, may_hang=room.mount.is_remote)
        try:
            while True:
                await self._turn()
                pause = max(0.001, self._due - time.monotonic())
                timer = asyncio.get_running_loop().call_later(pause, self._wake.set)
                await self._wake.wait()
                timer.cancel()
        finally:
            watches.remove(beside, self._sidecar_changed)
            self._io.close()

    async def _turn(self) -> None:
        self._wake.clear()
        now, self._due, files = time.monotonic(), float("inf"), None
        top_room = self._daemon.rooms.get(self._room.record.parent, self._room)
        if (mirror := self._room.runner.mirror) and top_room.info and self._has_history(mirror):
            with self._room.runner.guarded():
                files = self._plan_files(mirror, top_room, now)
        self._tell()
        if files is None or not self._peers:
            # A failure calls the room's listeners, which must not wake this loop at once.
            self._wake.clear()
            self._due = now + _RETRY
            return
        trusted, is_out = self._keys.trusted, self._keys.is_out
        peers = set() if is_out else set(self._peers.readers)
        dead = trusted.dead_keys | (self._peers.memory.keys - trusted.keys)
        await self._io.visit(files, peers, dead, now < self._needed_until)
        self._due = min(self._due, self._io.look_at)

    def _has_history(self, mirror: Mirror) -> bool:
        """Without it, the others would spool all that the relay is about to bring."""
        replica = mirror.replica
        return replica.caught_up if self._room.is_open else bool(replica.ledger.get("cursor"))

    def _plan_files(self, mirror: Mirror, top_room: ServedRoom, now: float) -> dict[str, bytes]:
        """Takes in what was read, and returns what our files should be."""
        if not self._peers or self._peers.replica is not mirror.replica:
            self._peers = Peers(mirror.replica, self._signer)
            self._io.close()
            self._io = self._new_scheduler()
        peers, changed = self._peers, self._io.collect()
        peers.note(changed)
        host = peers.readers.get(self._keys.trusted.host or "")
        self._keys.update(top_room, host.state if host else None)
        peers.meet(self._keys.trusted)
        if self._keys.is_out:
            # The relay may come back before the host has told it.
            mirror.publish_after = float("inf")
            self._attachments.withdraw()
            return {}
        if host and host.state and host.state.style and not self._room.is_open:
            self._room.adopt_style(host.state.style)
        if peers.take(self._keys.trusted, self._room.style.grammar, now):
            self._room.runner.step()
            if self._io.has_written and changed:
                self._heartbeat.heard(now)
        for peer in peers.readers.values():
            if peer.state and directory.state_name(peer.key) in changed:
                self._heartbeat.echoed(peer.state.echoes.get(self._signer.key), now)
                if peer.state.asked or self._heartbeat.question:
                    self._needed_until = now + _NEEDED_FOR
        self._follow_ending(peers, mirror)
        forgotten = peers.outgoing.newly_forgotten()
        if forgotten and self._room.record.host_token:
            self._io.purge(forgotten)
        if now >= (start := self._may_spool_at(mirror, now)) or forgotten:
            self._spool = peers.spool_files()
        else:
            self._due = min(self._due, start)
        return self._spool | {directory.state_name(self._signer.key): self._state_file(peers, now)}

    def _follow_ending(self, peers: Peers, mirror: Mirror) -> None:
        host, chat = peers.readers.get(self._keys.trusted.host or ""), self._room.record.file
        if self._room.is_open or not host or not host.state or mirror.is_behind:
            return
        ended, memory = host.state.ended, peers.memory
        if ended is not None and host.row >= ended and not memory.ended:
            self._room.mount.soon(partial(access_list.mark_ended, chat))
            memory.ended = True
        elif ended is None and memory.ended:
            self._room.mount.soon(partial(access_list.unmark_ended, chat))
            memory.ended = False

    def _may_spool_at(self, mirror: Mirror, now: float) -> float:
        room = self._room
        waits = room.record.is_guest and room.is_open and mirror.replica.ledger.unsent_lines()
        self._unsent_since = (self._unsent_since or now) if waits else 0
        return max(mirror.publish_after, self._unsent_since + _RELAY_FIRST)

    def _state_file(self, peers: Peers, now: float) -> bytes:
        self._heartbeat.ask(not self._room.is_open, now)
        wants = self._attachments.plan(peers, self._room.is_open, self._keys.trusted.dead_keys)
        new = replace(peers.state(), asked=self._heartbeat.question, wants=wants)
        if self._room.record.host_token:
            new.seats, new.revoked = self._keys.trusted.seats, self._keys.trusted.revoked
            new.style = style_settings.of(self._room.style)
            if self._room.sidecars.has_ended:
                new.ended = peers.last_shared()[0]
        if self._state and (old := self._state[0]) != new:
            at = self._state_at + (_ACK_FAST if now < self._needed_until else _ACK_SLOW)
            if now >= at or replace(new, read=old.read, marks=old.marks) != old:
                self._state = None
            else:
                self._due = min(self._due, at)
        if not self._state:
            self._state, self._state_at = (new, self._signer.seal(new)), now
        return self._state[1]

    @property
    def _carries(self) -> bool:
        room = self._room
        if room.is_open or not room.runner.mirror or self._keys.is_out or self._io.problem:
            return False
        return self._heartbeat.is_alive(time.monotonic())

    def _tell(self) -> None:
        self._room.save_state({"by_folder": self._carries or None})

    def _report(self, status: RoomStatus) -> None:
        room, trip = self._room, self._heartbeat.round_trip
        why = self._io.problem or self._attachments.problem or self._mismatch()
        if self._carries and self._peers:
            with room.runner.guarded():
                unsent = self._peers.replica.ledger.unsent_lines()
                unread = (status["pending"] or 0) - unsent
                status["pending"] = unread + self._peers.unconfirmed_lines()
            status |= {"connected": True, "route": "folder", "url": self._shared, "problem": None}
            status["round_trip_ms"] = None if trip is None else round(trip * 1000, 2)
        elif not why and not (room.is_open or self._keys.is_out):
            why = "no other machine answers there"
        if why:
            status["failed"] = status.get("failed", {}) | {"folder": f"{self._shared}: {why}"}

    def _mismatch(self) -> str | None:
        for peer in self._peers.readers.values() if self._peers else ():
            if peer.version != version.PROTOCOL:
                seats = (seat.name for seat in self._keys.trusted.seats if seat.key == peer.key)
                other = f"{next(seats, 'the host')}'s machine"
                return str(version.mismatch(version.PROTOCOL, peer.version, other))
        return None

    def _new_scheduler(self) -> IoScheduler:
        files = directory.RoomDirectory(self._shared, self._room.record.uid, self._signer.key)
        return IoScheduler(self._daemon, files, self._wake.set, self._tell)

    def _sidecar_changed(self, path: str) -> None:
        if path.startswith(self._room.record.file + "."):
            self._wake.set()

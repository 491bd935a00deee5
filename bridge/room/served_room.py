"""One room as the bridge serves it: its mirror on one side, and its link on the other."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import msgspec
from msgspec.structs import replace

from tailroom import names
from tailroom.bridge.file_watches import Watches
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.bridge.room import access_sync, style_sync
from tailroom.bridge.room.end_sync import EndSync
from tailroom.bridge.room.mirror_runner import MirrorRunner
from tailroom.bridge.room.sidecars import Sidecars
from tailroom.bridge.room.subscription import State, Subscription, tell_members
from tailroom.bridge.transport.link import Link
from tailroom.control.requests import RoomStatus
from tailroom.errors import TailroomError
from tailroom.platform.tasks import Tasks
from tailroom.protocol import calls, frames, move_calls, style_settings
from tailroom.protocol.access import AWAITED, DECISIONS, VETOES, Access, awaiting
from tailroom.protocol.rpc import Reply
from tailroom.state import host_access, link_status, room_record, room_style
from tailroom.state.room_record import Record
from tailroom.state.room_style import Style

log = logging.getLogger("tailroom")

_REOPEN_AFTER = 1.0
# Seconds for which the loop waits while lines are erased, before it goes on with other rooms.
_ERASING = 0.01


class ServedRoom:
    def __init__(self, record: Record, link: Link | None, watches: Watches) -> None:
        self.record = record
        self.link = link
        self.runner = MirrorRunner(
            record.file, link is not None, watches, self._mirror_opened, self._stepped
        )
        self.mount = self.runner.mount
        self.tasks = Tasks()
        self.started = asyncio.Event()
        # Each is called after every step of the mirror and every change of state. Keep them cheap.
        self.listeners: list[Callable[[], None]] = []
        # Each adds keys to `status`, and may replace some.
        self.reporters: list[Callable[[RoomStatus], None]] = []
        # Each is called with the slow check.
        self.checks: list[Callable[[], None]] = []
        # Each is awaited before the room is opened on its relay.
        self.before_opening: list[Callable[[], Awaitable[None]]] = []
        # On a guest: called with the room's new relay, and sets `cannot_follow` if it must.
        self.on_moved: Callable[[frames.Address], object] = lambda _: None
        self.cannot_follow: Exception | None = None
        # Its relay answers, and no longer has it.
        self.is_deleted = False
        # Its relay waits to hear from the owners.
        self._is_restored = False
        self.state = link_status.load(record.file)
        self.info: frames.RoomInfo | None = None
        with contextlib.suppress(msgspec.ValidationError):
            self.info = msgspec.convert(self.state.get("info"), frames.RoomInfo | None)
        self.style = Style()
        self._subscription = Subscription(record.uid, record.label)
        self._why_closed = link_status.CONNECTING
        self._watches = watches
        self._ending = EndSync(record)
        self.sidecars = Sidecars(record.file, bool(record.host_token), self.runner, self)
        self._pending = 0
        self._opening: asyncio.Task[None] | None = None
        if link:
            link.rooms[record.uid] = self
            self._report_down()

    async def start(self) -> None:
        """Returns once the mirror has been opened, or has failed to."""
        chat = self.record.file
        await self.mount.in_turn(self.sidecars.start)
        self._watches.add(
            os.path.dirname(chat), self.sidecars.file_changed, chat, self.mount.is_remote
        )
        if self.record.host_token and not self.record.parent:
            await self._refresh_access()
        if self.record.host_token:
            await self._settle_style()
        elif self.record.uid:
            self._set_style(room_style.of_room(chat) or Style())
        self.runner.open()
        await self.runner.idle()

    async def stop(self) -> None:
        """May be called again, as after a restart that was cancelled."""
        self._watches.remove(os.path.dirname(self.record.file), self.sidecars.file_changed)
        if self.link and self.link.rooms.get(self.record.uid) is self:
            del self.link.rooms[self.record.uid]
            self.link.send(frames.Close(self.record.uid))
        await self.mount.tasks.stop()
        await self.runner.close()
        await self.tasks.stop()

    def require_link(self) -> Link:
        if not self.link:
            raise TailroomError(f"{self.record.file} has no relay; run `tailroom host`", "no_relay")
        return self.link

    @property
    def token(self) -> str:
        """A credential that still holds, if any does, and an owner's before others."""
        seats = self.record.seats
        held = (*self._owners_seats, *self.state.get("seats", ()))
        valid = [seats[name] for name in held if name in seats]
        return self.record.host_token or next(iter(valid or seats.values()), "")

    @property
    def _owners_seats(self) -> list[str]:
        held = set(map(names.fold, self.state.get("seats", ())))
        owners = {names.fold(each.name) for each in self.members if each.owner}
        return [name for name in self.record.seats if names.fold(name) in held & owners]

    @property
    def has_owners_rights(self) -> bool:
        return not self.record.is_guest or bool(self._owners_seats)

    async def call(self, call: calls.RelayCall[Reply]) -> Reply:
        """Makes a call about this room. It needs no token of its own."""
        call = replace(call, token=call.token or self.token, room=self.record.uid)
        return await self.require_link().call(call)

    async def sync_access(self) -> None:
        """Returns once the relay enforces the access list as it is now."""
        if not self.link or not self.record.host_token:
            return
        if self.record.parent:
            await self.call(calls.CreateSub(self.record.options.sub_label))
        else:
            owner = await self._refresh_access()
            await self._refresh_access(await access_sync.exchange(self.link, self.record, owner))

    async def _refresh_access(self, on_relay: Access | None = None) -> str:
        refresh = partial(host_access.refresh, self.record.file, on_relay)
        self.record, owner = await self.mount.in_turn(refresh)
        return owner

    async def _give_back_denials(self) -> None:
        """A restored relay may have lost them. Opening the room would overwrite our copy."""
        vetoes = self.info.settings.get(VETOES) if self.info else None
        if self.record.parent or not (self._is_restored or (vetoes and self._owners_seats)):
            return
        for token in self.record.seats.values():
            with contextlib.suppress(TailroomError):  # Opening says what is wrong.
                await self.call(
                    calls.Remind(vetoes if isinstance(vetoes, dict) else {}, token=token)
                )

    async def sync_style(self) -> None:
        """Returns once the relay has the host's header and zone."""
        if self.record.host_token:
            await self._settle_style()
            await self.call(calls.Settings(style_settings.of(self.style)))

    async def _settle_style(self) -> None:
        self._set_style(await self.mount.in_turn(lambda: style_sync.settle(self.record)))

    def adopt_style(self, settings: Mapping[str, object]) -> None:
        """A guest takes the host's header and zone. If they are not valid, it keeps its own."""
        if self.record.is_guest:
            try:
                self._set_style(style_settings.read(settings))
            except TailroomError as error:
                log.warning("%s: %s", self.record.label, error)

    def _set_style(self, style: Style) -> None:
        self.style = style
        self.runner.set_style(style)

    @property
    def members(self) -> list[frames.Member]:
        return self.info.members if self.info else []

    @property
    def is_open(self) -> bool:
        return self._subscription.state == State.OPEN

    @property
    def progress(self) -> tuple[int, int]:
        return self._subscription.progress

    @property
    def is_synced(self) -> bool:
        """Whether the file holds the room's history."""
        mirror = self.runner.mirror
        return bool(mirror and mirror.replica.caught_up and not mirror.is_behind)

    def has_sent_all(self) -> bool:
        """Whether the relay, or else the shared folder's other machines, have all that was read."""
        if self.is_open and (mirror := self.runner.mirror):
            with self.runner.guarded():
                return not mirror.replica.ledger.unsent_lines()
        return bool(self.state.get("by_folder")) and not self.status()["pending"]

    def pending(self, with_files: bool = False) -> int:
        """What is worth waiting for. A file that the relay has refused is not."""
        status = self.status()
        left_out = 0 if with_files and not status["problem"] else status.get("pending_files", 0)
        return (status["pending"] or 0) - left_out

    def status(self) -> RoomStatus:
        self.runner.check()
        # A step that waits for its mount leaves the count as it was.
        pending = self._pending if self.mount.is_remote and not self.runner.problem else 0
        if mirror := self.runner.mirror:
            with self.runner.guarded():
                # To count lines, it would have to read them.
                unread = not mirror.read_version if self.mount.is_remote else mirror.unread_lines()
                pending = mirror.replica.ledger.unsent_lines() + unread
        self._pending = pending
        connection = self.link.connection if self.link and self.is_open else None
        round_trip = self.link.round_trip if self.link and connection else None
        status: RoomStatus = {
            "room": self.record.label,
            "file": self.record.file,
            "role": self.record.role,
            "connected": connection is not None,
            "route": connection.route if connection else None,
            "url": connection.url if connection else None,
            "round_trip_ms": None if round_trip is None else round(round_trip * 1000, 2),
            "pending": pending,
            "healing": mirror is None or mirror.is_behind,
            "problem": self.problem,
            "ended": self.sidecars.has_ended,
        }
        for reporter in self.reporters:
            reporter(status)
        return status

    @property
    def problem(self) -> str | None:
        if problem := self.mount.problem or self.runner.problem:
            return str(problem)
        if self.link and not self.is_open:
            return self._why_closed
        awaited = self.info.settings.get(AWAITED) if self.info else None
        return (
            awaiting(awaited, self.record.label) if awaited and isinstance(awaited, list) else None
        )

    def check(self) -> None:
        """The slow check, for changes that sent no event."""
        self.runner.check()
        for check in self.checks:
            check()
        self.sidecars.look()

    def save_state(self, changes: "link_status.LinkStatus") -> None:
        if any(self.state.get(key) != value for key, value in changes.items()):
            self.state = self.state | changes
            # On a full disk, `status` still has it.
            with contextlib.suppress(OSError):
                link_status.save(self.record.file, self.state)
            self.tell_listeners()

    # What the link calls

    def link_up(self) -> None:
        self._subscription.link_up()
        self._reopen()

    def link_down(self, why: str) -> None:
        self._closed(why)

    def hear(self, frame: frames.Frame) -> None:
        connection = self.link and self.link.connection

        def when_free() -> None:
            if self.link and self.link.connection is connection:
                self.hear(frame)

        if self.runner.later(when_free):
            return
        mirror = self.runner.mirror
        take_in = partial(self._subscription.hear, mirror.replica if mirror else None, frame)

        def go_on(is_meant: Callable[[], bool]) -> None:
            with self.runner.guarded():
                if is_meant() and mirror:
                    self._apply(mirror, frame)
                    self.runner.step()

        erases = isinstance(frame, frames.Lines) and any(run.forget for run in frame.runs)
        if erases and mirror and mirror.is_large:
            # The lines may lie all over the ledger.
            self.runner.lend(mirror, take_in, go_on, _ERASING)
        else:
            go_on(take_in)

    def _apply(self, mirror: Mirror, frame: frames.Frame) -> None:
        match frame:
            case frames.Info():
                known = self.info.settings.get(DECISIONS) if self.info else None
                if frame.info.settings.get(DECISIONS) != known:
                    self.access_changed()
                self._note_joins(frame.info.members)
                self.info, self._ending.on_relay = frame.info, frame.info.ended
                self._ending.is_due, self.is_deleted, self._is_restored = True, False, False
                self.adopt_style(frame.info.settings)
                self._tell_members(mirror)
                info = msgspec.to_builtins(frame.info)
                ahead = round(frame.now - time.time()) if frame.now else 0
                self.save_state({"info": info, "seats": frame.seats, "down": None, "ahead": ahead})
            case frames.Close():
                self._refused(TailroomError(frame.reason, frame.code))

    def _refused(self, error: TailroomError) -> None:
        self.is_deleted |= error.code == "deleted"
        self._is_restored = error.code == "awaiting_host"
        self._closed(str(error))
        if error.code == "revoked":
            self.save_state({"seats": []})
            return
        if error.code in ("unknown_room", "moving") and self.record.is_guest:
            self._opening = self.tasks.start(self._look_for_room(error.code == "unknown_room"))
        elif self.link and self.link.connection:
            self._reopen(_REOPEN_AFTER)

    async def _look_for_room(self, is_gone: bool) -> None:
        try:
            self.on_moved(await self.call(move_calls.Whereabouts(self.record.tokens)))
            self._why_closed = str(self.cannot_follow or "the room has moved; following it")
        except TailroomError as error:
            if error.code == "revoked":
                self._opening = None
                self._refused(error)
                return
            if is_gone and error.code == "unknown_room":
                self.is_deleted = True
                self.tell_listeners()
                # Nobody should wait in a deleted room. One that is restored goes on again.
                with contextlib.suppress(OSError, TailroomError):
                    await self.mount.in_turn(partial(self._ending.settle, True, True))
        self._opening = None
        if self.link and self.link.connection:
            self._reopen(_REOPEN_AFTER)

    def _closed(self, why: str) -> None:
        if self._opening:
            self._opening.cancel()
        self._opening, self._why_closed = None, why
        self._ending.lose_relay()
        self._subscription.close(self.runner.mirror.replica if self.runner.mirror else None)
        self._report_down()

    def _report_down(self) -> None:
        down = self.state.get("down")
        since = down["since"] if down else room_record.timestamp(time.time())
        self.save_state({"down": {"why": self.problem or "", "since": since}})

    def _reopen(self, delay: float = 0) -> None:
        self._closed(self._why_closed if delay else link_status.CONNECTING)
        self._opening = self.tasks.start(self._open(delay))

    async def _open(self, delay: float) -> None:
        await asyncio.sleep(delay)
        for wait in self.before_opening:
            await wait()
        try:
            await self._give_back_denials()
            await self.sync_access()
            await self.sync_style()
        except TailroomError as error:
            self._opening = None
            self._refused(error)
            return
        await self.runner.idle()
        self._opening = None
        if self.link and (mirror := self.runner.mirror):
            with self.runner.guarded():
                self.link.send(self._subscription.open(mirror.replica, self.record.tokens))

    # What the runner calls

    def _mirror_opened(self, mirror: Mirror) -> None:
        self._tell_members(mirror)
        if self.link and self.link.connection:
            self._reopen()

    def _tell_members(self, mirror: Mirror) -> None:
        seats = self.record.seats if self.record.is_guest else ()
        tell_members(mirror.replica.intake, self.members, seats)

    def _stepped(self) -> None:
        mirror, link = self.runner.mirror, self.link
        if link and not mirror:
            link.send(frames.Close(self.record.uid))
            self._closed(link_status.CONNECTING)
        elif link and mirror and self.is_open:
            self._publish(mirror, link)
        self.tell_listeners()

    def _publish(self, mirror: Mirror, link: Link) -> None:
        for frame in self._subscription.publishes(mirror, time.monotonic(), len(link.rooms) > 1):
            link.send(frame)
        ending = self._ending
        if ending.is_due and self.is_synced and not mirror.replica.ledger.unsent_lines():
            ending.is_due, seen = False, self.sidecars.has_ended
            if not ending.agrees(seen):
                self.mount.soon(partial(ending.settle, seen, ending.on_relay), self._settled_ending)

    def _settled_ending(self, outcome: Callable[[], bool | None]) -> None:
        with self.runner.guarded():
            if (ended := outcome()) is not None:
                self.tasks.start(self._tell_ending(ended))

    async def _tell_ending(self, ended: bool) -> None:
        # If this fails the room is opened again, which settles the ending again.
        with contextlib.suppress(TailroomError):
            await self.call(calls.End(ended))

    def tell_listeners(self) -> None:
        for listener in self.listeners:
            listener()

    def _note_joins(self, members: list[frames.Member]) -> None:
        """Only news, so that a list which git has put back stays as it is."""
        known = {each.name for each in self.info.members if each.joined} if self.info else ()
        joined = {
            each.name: each.joined for each in members if each.joined and each.name not in known
        }
        if joined and self.record.host_token and not self.record.parent:
            self.mount.soon(partial(host_access.note_joins, self.record.file, joined))

    # What the sidecars call

    def access_changed(self) -> None:
        self.tasks.start(self._follow_access())

    async def _follow_access(self) -> None:
        # A relay that is out of reach gets the list when the room is opened again.
        with contextlib.suppress(TailroomError):
            await self.sync_access()

    def ending_changed(self) -> None:
        self._ending.is_due = True
        self.runner.step()

    def mount_answered(self) -> None:
        if self.is_open:
            self.save_state({"down": None})

    def mount_hangs(self) -> None:
        self._report_down()

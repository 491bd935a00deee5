"""Sends the relay the files that it lacks, and fetches those that are wanted here."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from functools import partial

from tailroom import names
from tailroom.bridge.attachments.embedded import EmbeddedTransfers
from tailroom.bridge.attachments.index import NamedFile
from tailroom.bridge.attachments.local_files import LocalFiles
from tailroom.bridge.embedded_relay import EmbeddedRelay
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.transport.transfer import Transfers
from tailroom.chat import attachments
from tailroom.control.requests import RoomStatus
from tailroom.errors import TailroomError, explain
from tailroom.platform.tasks import Tasks, wait_at_most
from tailroom.protocol.file_calls import Holding

_ASK_FIRST, _ASK_AT_MOST = 0.002, 10.0
# A line may come this many seconds before its file's upload begins.
_BEGINS_WITHIN = 2.0
_RETRY_FIRST, _RETRY_AT_MOST = 0.25, 10.0
_AT_ONCE = 2
# The link's state tells of these, and the transfer resumes with the link.
_PASSING = ("unreachable", "unknown_room", "awaiting_host", "moving", "moved")


class RelayRoute:
    def __init__(
        self, room: ServedRoom, files: LocalFiles, has_folder: bool, embedded: EmbeddedRelay
    ) -> None:
        self._room, self._files, self._store = room, files, files.store
        self._has_folder, self._embedded = has_folder, embedded
        # Ours, and not known to be whole on the relay as it is now.
        self._owed: set[str] = set()
        self._active: dict[str, asyncio.Task[None]] = {}
        self._retry_at: dict[str, float] = {}
        self._retry_after = _RETRY_FIRST
        self._refused: dict[str, str] = {}
        self._tasks, self._wake = Tasks(), asyncio.Event()
        self._pause, self._was_ready = _ASK_FIRST, False
        files.on_news.append(self._hear)
        files.on_forgotten.append(self._drop)
        room.listeners.append(self._follow_link)
        room.reporters.append(self._report)

    def _hear(self, news: list[str]) -> None:
        for each in news:
            self._retry_at.pop(each, None)
            if each in self._files.here and self._files.answers_for(each):
                self._owed.add(each)
        self._pause, self._retry_after = _ASK_FIRST, _RETRY_FIRST
        self._wake.set()

    def _drop(self, file: str) -> None:
        self._owed.discard(file)
        self._refused.pop(file, None)
        if task := self._active.get(file):
            task.cancel()
        # Its bytes may make room for a file that was refused.
        self._hear([*self._refused])

    def _follow_link(self) -> None:
        """Only a mirror that has caught up knows which files were forgotten."""
        mirror = self._room.runner.mirror
        is_ready = self._room.is_open and (mirror.replica.caught_up if mirror else self._was_ready)
        if is_ready != self._was_ready:
            self._was_ready = is_ready
            # It may be another relay now, or one that has lost its data.
            self._hear([*self._files.named])

    def _report(self, status: RoomStatus) -> None:
        """A line counts as pending until its file has left too."""
        if self._owed and not self._room.state.get("by_folder"):
            unsent = sum(not self._store.is_sent(each) for each in self._owed)
            status["pending"] = (status["pending"] or 0) + unsent
            status["pending_files"] = unsent
        status["problem"] = status["problem"] or next(iter(self._refused.values()), None)

    async def run(self) -> None:
        try:
            while True:
                self._wake.clear()
                self._owed &= self._files.here
                is_due = self._was_ready and (self._owed or self._files.wanted)
                if is_due and self._files.is_current:
                    with contextlib.suppress(TailroomError):
                        await self._plan()
                self._pause = min(1.3 * self._pause, _ASK_AT_MOST)
                await wait_at_most(self._pause if is_due else None, self._wake)
        finally:
            await self._tasks.stop()

    async def _plan(self) -> None:
        now = time.monotonic()
        due = [
            each
            for each in sorted({*self._owed, *self._files.wanted}, key=attachments.size_of)
            if each not in self._active and self._retry_at.get(each, 0) <= now
        ]
        held = await self._transfers(self._room.token).holdings(due)
        # Each batch has its own turns, so a new screenshot never waits for an old archive.
        turns = asyncio.Semaphore(_AT_ONCE)
        for file in due:
            there = held.get(file)
            if file in self._owed and there and there.is_whole:
                self._sent(file)
            elif file in self._owed:
                self._start(file, partial(self._upload, file, turns))
            elif file in self._files.wanted:
                if there and (there.is_whole or there.size > self._store.arrived(file)):
                    self._start(file, partial(self._download, file, there, turns))
                elif now > self._files.wanted[file] + _BEGINS_WITHIN:
                    self._overdue(file, has_begun=there is not None)

    def _transfers(self, token: str) -> Transfers:
        link, record = self._room.require_link(), self._room.record
        if not record.relay and (disk := self._embedded.disk_files()):
            return EmbeddedTransfers(link, token, record.uid, self._store, disk)
        return Transfers(link, token, record.uid, self._store)

    def _start(self, file: str, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await work()
            except (TailroomError, OSError) as error:
                self._failed(file, error)

        def ended(_: object) -> None:
            del self._active[file]
            self._wake.set()

        self._active[file] = self._tasks.start(run())
        self._active[file].add_done_callback(ended)

    async def _upload(self, file: str, turns: asyncio.Semaphore) -> None:
        self._store.note_sent(file, False)
        transfers = self._transfers(self._writer(file))
        # At once, so that readers know that it is coming.
        start = await transfers.offer(file)
        try:
            async with turns:
                await transfers.upload(file, start)
        except (TailroomError, FileNotFoundError):
            if self._store.has(file) and await asyncio.to_thread(self._store.is_sound, file):
                raise
            self._tell_sender(file, "its copy here has changed or gone; attach it again")
            self._files.discard(file)
            self._refused.pop(file, None)
        else:
            self._sent(file)

    def _writer(self, file: str) -> str:
        """The token of the seat that attached it, since another seat here may be read-only."""
        by = set(map(names.fold, self._files.named.get(file, NamedFile()).rows.values()))
        seats, valid = self._room.record.seats, self._room.state.get("seats", ())
        own = (seats[name] for name in valid if name in seats and names.fold(name) in by)
        return next(own, self._room.token)

    def _sent(self, file: str) -> None:
        self._owed.discard(file)
        self._refused.pop(file, None)
        self._store.note_sent(file, True)
        self._store.clear_trouble(file)
        self._room.tell_listeners()

    async def _download(self, file: str, there: Holding, turns: asyncio.Semaphore) -> None:
        def on_piece() -> None:
            if file in self._files.wanted:
                self._files.wanted[file] = time.monotonic()

        self._files.overdue.discard(file)
        self._store.clear_trouble(file)
        async with turns:
            if await self._transfers(self._room.token).download(file, there.size, on_piece):
                self._store.note_sent(file, there.is_whole)
                self._files.received(file)

    def _overdue(self, file: str, has_begun: bool) -> None:
        if file not in self._files.overdue:
            self._files.overdue.add(file)
            self._room.tell_listeners()
        if has_begun:
            trouble = TailroomError("its sender has not sent the rest yet", "delayed")
        else:
            why = "the relay does not have it: it is not sent yet, or was never attached"
            trouble = TailroomError(why, "delayed" if self._has_folder else "unknown_file")
        self._store.note_trouble(file, trouble)

    def _failed(self, file: str, error: TailroomError | OSError) -> None:
        code = error.code if isinstance(error, TailroomError) else "storage"
        self._retry_at[file] = time.monotonic() + self._retry_after
        self._pause = self._retry_after
        self._retry_after = min(2 * self._retry_after, _RETRY_AT_MOST)
        if code not in _PASSING:
            self._store.note_trouble(file, TailroomError(explain(error), code))
            if file in self._owed:
                self._tell_sender(file, explain(error))

    def _tell_sender(self, file: str, why: str) -> None:
        if file in self._refused or not (named := self._files.named.get(file)):
            return
        name, by = min(each.name for each in named.names), [*named.rows.values()][-1]
        self._refused[file] = problem = f"the file `{name}` was not sent: {why}"
        to = by if by in self._room.record.seats else names.EVERYONE
        with contextlib.suppress(TailroomError):
            self._room.runner.amend(lambda replica: replica.tell([f"@{to} {problem}."]))

"""Runs one mirror on the event loop, and opens it again after any failure."""

import asyncio
import concurrent.futures
import contextlib
import logging
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import msgspec

from tailroom.bridge.file_watches import Watches
from tailroom.bridge.mirror import ledger
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.room.chat_mount import ChatMount, Then
from tailroom.errors import TailroomError, explain
from tailroom.files import identity, sync_tools
from tailroom.platform import disk, file_watch, threads
from tailroom.platform.tasks import Tasks
from tailroom.protocol.lineid import NO_ID
from tailroom.state import home, paths, room_record, room_style

log = logging.getLogger("tailroom")

_T = TypeVar("_T")
_RETRY_FIRST, _RETRY_AT_MOST = 0.25, 4.0
# Turns of the loop between the pieces of a backlog: enough for one piece to leave this process,
# so that the other side works on it while the next is read.
_TURNS_BETWEEN = 12
_THREAD_TURN = 0.0005
# Seconds for which the loop waits on a step of a remote chat, before it takes that for a long one.
_REMOTE_STEP = 0.25


class MirrorRunner:
    """`opened` runs for each new mirror before its first step, and `stepped` after every step.

    A long step runs in a thread. Meanwhile `mirror` is None, and `later` keeps what needs it.
    So do the opening and every step on a remote mount, where any may turn out long.
    """

    def __init__(
        self,
        chat: str,
        has_relay: bool,
        watches: Watches,
        opened: Callable[[Mirror], None],
        stepped: Callable[[], None],
    ) -> None:
        self.chat = chat
        self.mount = ChatMount(chat)
        self.mirror: Mirror | None = None
        # Why there is no mirror.
        self.problem: TailroomError | None = None
        self._has_relay, self._watches = has_relay, watches
        self._opened, self._stepped = opened, stepped
        self._timer: asyncio.Handle | None = None
        self._due = 0.0
        self._retry, self._failed_at = _RETRY_FIRST, 0.0
        self._tasks = Tasks()
        self._long_step: asyncio.Task[None] | None = None
        self._later: list[Callable[[], None]] = []
        self._is_closed = False
        self._stamp: tuple[int, int, int] | None = None

    def open(self) -> None:
        self._timer = None
        if self.mount.is_remote:
            self._go_on_without(threads.start(self._new_mirror), self._take_up)
        else:
            self._take_up(self._new_mirror)

    def _new_mirror(self) -> Mirror:
        # Any other missing folder may be a disk that is not mounted yet.
        if os.path.dirname(self.chat) == disk.real_path(paths.mirrors()):
            home.make(paths.mirrors())
        self._stamp = disk.stamp(self.chat)
        identity.keep_folder(self.chat)
        identity.check(self.chat)
        identity.note(self.chat)
        book = self._open_ledger()
        try:
            mirror = Mirror(self.chat, book, self._has_relay)
        except BaseException:
            book.abandon()
            raise
        if self.mount.is_remote:
            # Lines are received on the loop, which must not ask the mount.
            tool = mirror.replica.sync_tool()
            mirror.replica.sync_tool = lambda: tool
        return mirror

    def _take_up(self, made: Callable[[], Mirror]) -> None:
        with self.guarded():
            if self._adopt(mirror := made()):
                folder, stem = os.path.dirname(self.chat), os.path.splitext(self.chat)[0]
                self._watches.add(folder, self._changed, stem, self.mount.is_remote)
                self.problem = None
                self._opened(mirror)
        self.step()

    def _adopt(self, mirror: Mirror) -> bool:
        self.mirror = mirror
        if self._is_closed:
            self._drop()
        else:
            self._tasks.start(mirror.replica.known.warm())
        return not self._is_closed

    @property
    def stamp(self) -> tuple[int, int, int] | None:
        """The chat's. On a remote mount, as it was after the last step."""
        return self._stamp if self.mount.is_remote else disk.stamp(self.chat)

    async def close(self) -> None:
        self._watches.remove(os.path.dirname(self.chat), self._changed)
        await self.idle(unless_hung=True)
        # A step that hangs drops its mirror when it returns. Until then it keeps the claim.
        self._is_closed = True
        self._drop()

    async def idle(self, unless_hung: bool = False) -> None:
        """Returns when no long step is running."""
        while self._long_step and not (unless_hung and self.mount.problem):
            self.mount.ask()
            await asyncio.wait([self._long_step], timeout=_REMOTE_STEP)

    def later(self, call: Callable[[], None]) -> bool:
        """Whether a long step is running, in which case the call is made after it."""
        if self._long_step and call not in self._later:
            self._later.append(call)
        return self._long_step is not None

    def set_style(self, style: room_style.Style) -> None:
        room_style.set_for_room(self.chat, style)
        if not self.later(lambda: self.set_style(style)) and self.mirror:
            self.mirror.replica.intake.style = style

    def step(self) -> None:
        if not (mirror := self.mirror):
            return
        if mirror.has_long_step:
            self._schedule(0)
            return
        if self.mount.is_remote:
            self.lend(mirror, partial(self._step_apart, mirror), self._finish_step, _REMOTE_STEP)
        else:
            self._finish_step(mirror.step)

    def _step_apart(self, mirror: Mirror) -> float:
        due, self._stamp = mirror.step(), disk.stamp(self.chat)
        return due

    def _finish_step(self, due: Callable[[], float]) -> None:
        with self.guarded():
            self._schedule(due())
            self._stepped()
            if self.mirror:
                self.mirror.replica.ledger.drop_newest()

    async def ids_at(self, offsets: list[int]) -> list[bytes]:
        """Of the lines that start there. NO_ID for one that is unknown just now."""
        if not (mirror := self.mirror):
            return [NO_ID] * len(offsets)

        def read() -> list[bytes]:
            return [mirror.id_at(at) or NO_ID for at in offsets]

        if not self.mount.is_remote:
            return read()
        reading = self.lend(mirror, read, lambda _: None, _REMOTE_STEP)
        self.later(self.step)
        return await asyncio.wrap_future(reading)

    def lend(
        self, mirror: Mirror, work: Callable[[], _T], then: Then[_T], patience: float = 0
    ) -> concurrent.futures.Future[_T]:
        """Gives the mirror to a thread. The loop waits for so long, and then goes on without it."""

        def take_back(outcome: Callable[[], _T]) -> None:
            if self._adopt(mirror):
                then(outcome)

        running = threads.start(work)
        if patience and concurrent.futures.wait([running], patience).done:
            then(running.result)
        else:
            self._go_on_without(running, take_back)
        return running

    def _go_on_without(self, running: concurrent.futures.Future[_T], then: Then[_T]) -> None:
        async def wait() -> None:
            with contextlib.suppress(Exception):  # `then` gets it.
                await asyncio.wrap_future(running)
            later, self._later, self._long_step = self._later, [], None
            then(running.result)
            for call in () if self._is_closed else later:
                call()

        # Otherwise the loop would wait 5 ms for its turn, after each of its system calls.
        sys.setswitchinterval(_THREAD_TURN)
        self._tasks.cancel()
        self.mirror, self._long_step = None, asyncio.create_task(wait())

    def check(self) -> None:
        """The slow check, for changes that sent no event."""
        if (mirror := self.mirror) and not self.mount.is_remote:
            with self.guarded():
                if mirror.check():
                    self.step()

    def rescan(self) -> None:
        """In place of `check`, once a look at a remote mount has found a change."""
        if not self.later(self.rescan) and self.mirror:
            self.mirror.conflicts.due = True
            self.step()

    def amend(self, change: Callable[[Replica], _T]) -> _T:
        """Changes the replica, and steps. Raises unless the change is in the ledger."""
        if mirror := self.mirror:
            with self.guarded():
                result = change(mirror.replica)
                self.step()
                return result
        raise self.problem or TailroomError(self.mount.problem or "the room is not being mirrored")

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Wraps any use of the mirror. One room's trouble must not touch the others."""
        try:
            yield
        except Exception as error:
            expected = isinstance(error, OSError | sqlite3.Error | TailroomError)
            code = error.code if isinstance(error, TailroomError) else "storage"
            problem = TailroomError(f"the file is not being mirrored: {explain(error)}", code)
            if str(problem) != str(self.problem):
                log.warning("%s: %s", self.chat, problem, exc_info=not expected)
            self.problem = problem
            self._drop()
            if self._is_closed:
                return
            if ledger.is_damage(error):
                ledger.discard(room_record.ledger_path(self.chat))
            now = time.monotonic()
            again = now - self._failed_at < 2 * _RETRY_AT_MOST
            self._retry = min(self._retry * 2, _RETRY_AT_MOST) if again else _RETRY_FIRST
            self._failed_at = now
            self._timer = asyncio.get_running_loop().call_later(self._retry, self._reopen)
            self._stepped()

    def _reopen(self) -> None:
        # A missing folder may have been mounted meanwhile.
        self.mount.locate()
        self.open()

    def _open_ledger(self) -> ledger.Ledger:
        home.make(paths.of_chat(self.chat))
        path = room_record.ledger_path(self.chat)
        try:
            return ledger.Ledger(path)
        except (sqlite3.Error, msgspec.DecodeError) as error:
            if isinstance(error, sqlite3.Error) and not ledger.is_damage(error):
                raise
            log.warning("%s: rebuilding the ledger: %s", self.chat, error)
            ledger.discard(path)
            return ledger.Ledger(path)

    def _drop(self) -> None:
        self._tasks.cancel()
        if self._timer:
            self._timer.cancel()
        mirror, self.mirror, self._timer = self.mirror, None, None
        if mirror:
            if self.mount.is_remote:
                concurrent.futures.wait([threads.start(mirror.close)], _REMOTE_STEP)
            else:
                mirror.close()
            with contextlib.suppress(sqlite3.Error):
                mirror.replica.ledger.close()

    def _changed(self, path: str) -> None:
        if path != file_watch.EVERYTHING and self.later(partial(self._changed, path)):
            return
        if path in (self.chat, file_watch.EVERYTHING):
            self.step()
        elif self.mount.is_remote:
            return  # The next look at the folder finds any conflict copy.
        elif self.mirror and sync_tools.has_conflict_name(self.chat, path):
            self.mirror.conflicts.due = True
            self.step()

    def _schedule(self, due: float) -> None:
        if due == float("inf") or (self._timer and self._due <= due):
            return
        if self._timer:
            self._timer.cancel()
        loop, delay = asyncio.get_running_loop(), due - time.monotonic()
        self._due = due
        if delay > 0:
            self._timer = loop.call_later(delay + 0.001, self._ring, 0)
        else:
            self._timer = loop.call_soon(self._ring, _TURNS_BETWEEN)

    def _ring(self, turns_left: int) -> None:
        if turns_left:
            self._timer = asyncio.get_running_loop().call_soon(self._ring, turns_left - 1)
        else:
            self._timer = None
            if (mirror := self.mirror) and mirror.has_long_step:
                self.lend(mirror, partial(self._step_apart, mirror), self._finish_step)
            self.step()

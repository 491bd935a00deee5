"""Goes to the folder when there is something to write, or may be something to read."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.shared_folder.directory import RoomDirectory
from tailroom.bridge.shared_folder.spool import Signed, SpoolBatch
from tailroom.errors import explain
from tailroom.platform import file_watch, mounts
from tailroom.platform.threads import in_thread

# Seconds between looks: on a mount that sends no events while some machine depends on it, and
# otherwise. The slow look takes longer to go round many rooms.
_FAST, _SLOW, _ROOMS_A_SECOND = 0.04, 2.0, 2
_HUNG = 5.0


class IoScheduler:
    """`wake` is called when a visit is due or has found something, `hung` while one lasts."""

    def __init__(
        self,
        daemon: Daemon,
        directory: RoomDirectory,
        wake: Callable[[], None],
        hung: Callable[[], None],
    ) -> None:
        self.problem: str | None = None
        self.look_at = 0.0
        self.has_written = False
        self._daemon, self._directory, self._wake, self._hung = daemon, directory, wake, hung
        self._found: dict[str, list[Signed]] = {}
        self._forgotten: set[bytes] = set()
        self._files: dict[str, bytes] | None = None
        self._peers: set[str] = set()
        self._mend_at = 0.0
        self._has_read = self._is_watching = self._had_event = self._is_eventless = False

    def close(self) -> None:
        self._daemon.watches.remove(self._directory.path, self._changed)

    def collect(self) -> dict[str, list[Signed]]:
        found, self._found = self._found, {}
        return found

    def purge(self, line_ids: set[bytes]) -> None:
        self._forgotten, self.look_at = self._forgotten | line_ids, 0

    async def visit(
        self, files: dict[str, bytes], peers: set[str], dead: set[str], is_needed: bool
    ) -> None:
        """The first visit only reads, since what we would write may have been forgotten."""
        now = time.monotonic()
        if files == self._files and peers == self._peers and now < self.look_at:
            return
        writes, forgotten = self._has_read, self._forgotten
        # On a network mount each call is a round trip, so most visits make as few as they can.
        closely = now >= self._mend_at or bool(forgotten or self.problem)
        looks = closely or now >= self.look_at or peers != self._peers

        def work() -> None:
            try:
                if forgotten:
                    self._directory.purge(partial(_holds, forgotten))
                if writes and closely:
                    self._directory.mend(files, dead)
                elif writes:
                    self._directory.write(files)
            finally:
                # A folder that is full can still be read.
                self._found |= self._directory.read(peers, closely) if looks else {}

        self.look_at = float("inf") if looks else self.look_at
        await self._run(work)
        now = time.monotonic()
        if self._found:
            self._is_eventless, self._had_event = not self._had_event, False
        slow = max(_SLOW, len(self._daemon.rooms) / _ROOMS_A_SECOND)
        is_hurried = self._is_eventless and is_needed and not self.problem
        self.look_at = min(self.look_at, now + (_FAST if is_hurried else slow))
        self._mend_at = now + slow if closely and writes else self._mend_at
        self._files, self._peers = files if writes else None, peers
        self._has_read, self.has_written = True, writes
        if self._found or not writes:
            self._wake()

    async def _run(self, work: Callable[[], None]) -> None:
        running = asyncio.ensure_future(in_thread(work))
        try:
            while not (await asyncio.wait([running], timeout=_HUNG))[0]:
                self.problem = "it does not answer"
                self._hung()
            running.result()
        except OSError as error:
            self.problem = explain(error)
            return
        finally:
            running.cancel()
        self.problem, self._forgotten = None, set()
        if not self._is_watching:
            path = self._directory.path
            self._daemon.watches.add(path, self._changed, may_hang=mounts.is_remote(path))
            # For what changed before the watch began.
            self._is_watching, self.look_at = True, 0

    def _changed(self, path: str) -> None:
        if path == file_watch.EVERYTHING or self._directory.key not in path:
            self._had_event, self.look_at = True, 0
            self._wake()


def _holds(forgotten: set[bytes], signed: Signed) -> bool:
    runs = signed.content.runs if isinstance(signed.content, SpoolBatch) else []
    return any(not forgotten.isdisjoint(run.living().line_ids()) for run in runs)

"""Attachments through a shared folder. Each is there only while some machine lacks it.

A machine lists what it wants in its beacon, and the sender or the host puts it there. A small file
is put there with its line, which saves a sync tool two more trips. The hash vouches for the bytes.
"""

import asyncio
import contextlib
import os
import stat
from functools import partial

from tailroom.bridge.attachments.local_files import LocalFiles
from tailroom.bridge.shared_folder.peers import Peers
from tailroom.bridge.shared_folder.spool import MAX_WANTED
from tailroom.chat import attachments
from tailroom.errors import TailroomError, explain
from tailroom.platform import disk, real_paths
from tailroom.platform.tasks import wait_at_most
from tailroom.platform.threads import in_thread
from tailroom.state import attachment_store

_LOOK_FIRST, _LOOK_AT_MOST = 0.01, 2.0


class FileExchange:
    def __init__(self, room_folder: str, key: str, files: LocalFiles) -> None:
        self._above, self._folder = room_folder, os.path.join(room_folder, "files")
        self._key, self._files = key, files
        self._offered: set[str] = set()
        self._wanted: list[str] = []
        self._dead: set[str] = set()
        self._forgotten: set[str] = set()
        # The copies that did not match their hash, as they were then.
        self._bad: dict[str, object] = {}
        self._wake, self._has_planned = asyncio.Event(), False
        # Why a file could not be put there.
        self.problem: str | None = None
        files.on_forgotten.append(self._forget)

    def _forget(self, file: str) -> None:
        self._forgotten.add(file)
        self._offered.discard(file)
        self._wake.set()

    def plan(self, peers: Peers, has_relay: bool, dead: set[str]) -> list[str]:
        """Decides what to offer, and gives what to ask for."""
        files, offered, is_needed = self._files, set[str](), not has_relay
        for key, peer in peers.readers.items():
            offered.update(peer.state.wants if peer.state else ())
            if not has_relay or not peer.state or peer.state.asked:
                offered.update(self._small_past(peers.memory.acknowledged[key]))
                is_needed = True
        offered = set(filter(files.answers_for, offered & files.named.keys()))
        for each in offered - files.here - files.wanted.keys() if has_relay else ():
            files.want(each)
        planned = offered & files.here, list(files.wanted), dead
        if planned != (self._offered, self._wanted, self._dead) or not self._has_planned:
            (self._offered, self._wanted, self._dead), self._has_planned = planned, True
            self._wake.set()
        asked = [each for each in files.wanted if is_needed or each in files.overdue]
        return asked[-MAX_WANTED:]

    def withdraw(self) -> None:
        """This machine is no longer in the room."""
        if self._offered or self._wanted:
            self._offered, self._wanted = set(), []
            self._wake.set()

    def _small_past(self, row: int) -> list[str]:
        found: list[str] = []
        for file, named in reversed(self._files.named.items()):
            if max(named.rows) <= row or len(found) == MAX_WANTED:
                break
            if attachments.size_of(file) <= attachments.SMALL:
                found.append(file)
        return found

    async def run(self) -> None:
        pause = _LOOK_FIRST
        await self._wake.wait()
        while True:
            pause = _LOOK_FIRST if self._wake.is_set() else min(1.2 * pause, _LOOK_AT_MOST)
            self._wake.clear()
            forgotten = set(self._forgotten)
            try:
                for file in await in_thread(partial(self._take, self._wanted)):
                    self._files.received(file)
                await in_thread(partial(self._give, set(self._offered), forgotten))
                self._forgotten, self.problem = self._forgotten - forgotten, None
            except OSError as error:
                self.problem = explain(error)
            is_busy = self._wanted or self._offered or self.problem
            await wait_at_most(pause if is_busy else None, self._wake)

    def _list(self) -> list[tuple[str, str, str]]:
        """Each entry's path, writer and file."""
        with contextlib.suppress(FileNotFoundError):
            return [
                (os.path.join(self._folder, name), *name.partition(".")[::2])
                for name in os.listdir(self._folder)
            ]
        return []

    def _take(self, wanted: list[str]) -> list[str]:
        store, taken = self._files.store, list[str]()
        for path, _, file in self._list() if wanted else ():
            if file in wanted and file not in taken and _is_full(path, file):
                stamp = disk.stamp(path)
                try:
                    if self._bad.get(path) != stamp and store.take(path, file):
                        taken.append(file)
                        continue
                except OSError as error:
                    store.note_trouble(file, TailroomError(explain(error), "storage"))
                    continue
                self._bad[path] = stamp
        return taken

    def _give(self, offered: set[str], forgotten: set[str]) -> None:
        lacking = set(offered)
        for path, writer, file in self._list():
            if writer == self._key and file in offered and _is_full(path, file):
                lacking.remove(file)
            elif writer == self._key or writer in self._dead or file in forgotten:
                with contextlib.suppress(PermissionError, IsADirectoryError):
                    real_paths.remove(path)
        if lacking and not os.path.isdir(self._folder):
            with contextlib.suppress(FileExistsError):
                real_paths.make_folder(self._folder, stat.S_IMODE(os.stat(self._above).st_mode))
        for file in sorted(lacking, key=attachments.size_of):
            self._put(file)

    def _put(self, file: str) -> None:
        """In place, since a reader takes a file only at its full size and with the right hash."""
        path, size = os.path.join(self._folder, f"{self._key}.{file}"), attachments.size_of(file)
        with (
            open(self._files.store.path(file), "rb", 0) as source,
            open(path, "xb", opener=real_paths.open_regular) as copy,
        ):
            try:
                if not disk.has_room(copy.fileno(), size):
                    raise OSError(f"it has no room for an attachment of {size:,} bytes")
                copy.writelines(attachment_store.pieces(source, size))
                copy.flush()
            except OSError:
                real_paths.remove(path)
                raise


def _is_full(path: str, file: str) -> bool:
    return (disk.stamp(path) or (0, -1))[1] == attachments.size_of(file)

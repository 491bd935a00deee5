"""One room's attachments: which are here, which are wanted, and which are forgotten."""

import contextlib
import os
import time
from collections.abc import Callable
from functools import partial

from tailroom import names
from tailroom.bridge.attachments.index import AttachmentIndex, NamedFile
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.chat import attachments
from tailroom.errors import TailroomError
from tailroom.platform import real_paths, threads
from tailroom.state import attachment_store, home, sandbox
from tailroom.state.attachment_store import WANT

# Of a long history, only so many of the newest files are fetched unasked.
_EAGER = 100


class LocalFiles:
    """The routes read this, and tell it what has arrived."""

    def __init__(self, room: ServedRoom, takes_all: bool) -> None:
        self._room, self._chat, self._takes_all = room, room.record.file, takes_all
        self.store = attachment_store.of_chat(self._chat)
        self._index: AttachmentIndex | None = None
        self.here: set[str] = set()
        # Each with the time since which nothing of it has come.
        self.wanted: dict[str, float] = {}
        # Those of them that the relay does not bring, so that a shared folder should.
        self.overdue: set[str] = set()
        # Each is called with the ids that have been named, asked for or received.
        self.on_news: list[Callable[[list[str]], object]] = []
        self.on_forgotten: list[Callable[[str], object]] = []
        self._unasked: dict[str, None] = {}

    @property
    def named(self) -> dict[str, NamedFile]:
        return self._index.files if self._index else {}

    @property
    def is_current(self) -> bool:
        return bool(self._index and self._index.is_current)

    def answers_for(self, file_id: str) -> bool:
        """A guest sends only its own files. The host sends any that it has."""
        seats = set(map(names.fold, self._room.record.seats))
        writers = map(names.fold, self.named[file_id].rows.values())
        return bool(self._room.record.host_token) or not seats.isdisjoint(writers)

    def follow_ledger(self) -> None:
        """Runs after each step of the mirror, so that `forget` returns with the files gone."""
        if not (mirror := self._room.runner.mirror):
            return
        if not self._index or self._index.ledger is not mirror.replica.ledger:
            self._index = AttachmentIndex(mirror.replica.ledger)
            self.here, self.wanted, self.overdue, self._unasked = set(), {}, set(), {}
        named, erased = self._index.read_on()
        for file_id, file in erased.items():
            self._forget(file_id, file)
        named = [each for each in dict.fromkeys(named) if each in self.named]
        for file_id in named:
            self._note(file_id)
        if named:
            self._tell(named)

    def _note(self, file_id: str) -> None:
        if self.store.has(file_id):
            self._keep(file_id)
            return
        self.here.discard(file_id)
        is_small = attachments.size_of(file_id) <= attachments.SMALL
        if (is_small or self._takes_all) and file_id not in self.wanted:
            self.wanted[file_id], self._unasked[file_id] = time.monotonic(), None
            if len(self._unasked) > _EAGER:
                self._unwant(next(iter(self._unasked)))

    def _unwant(self, file_id: str) -> None:
        self.wanted.pop(file_id, None)
        self._unasked.pop(file_id, None)
        self.overdue.discard(file_id)

    def _keep(self, file_id: str) -> None:
        self.here.add(file_id)
        self._unwant(file_id)
        # A command in a sandbox could not make these links itself.
        for each in self.named[file_id].names:
            self.store.named(each)

    def received(self, file_id: str) -> None:
        if file_id in self.named:
            self._keep(file_id)
            self._tell([file_id])
        elif self.is_current:  # It was forgotten on its way here.
            self.store.remove(file_id, ())

    def discard(self, file_id: str) -> None:
        """For a copy that no longer matches its hash."""
        self.here.discard(file_id)
        self.store.remove(file_id, self.named.get(file_id, NamedFile()).names)

    def _forget(self, file_id: str, file: NamedFile) -> None:
        self.here.discard(file_id)
        self._unwant(file_id)
        for call in self.on_forgotten:
            call(file_id)
        self.store.remove(file_id, file.names)
        self._room.mount.soon(partial(self._remove_spares, file_id, file))
        self.store.note_trouble(file_id, TailroomError("it was forgotten", "unknown_file"))

    def _remove_spares(self, file_id: str, file: NamedFile) -> None:
        for spare in attachment_store.spares(self._chat):
            spare.remove(file_id, file.names)

    def _tell(self, news: list[str]) -> None:
        for call in self.on_news:
            call(news)

    async def hear_requests(self) -> None:
        """Only a file that the room's lines name is fetched, whoever asks."""
        folder, mount = os.path.realpath(self.store.folder), self._room.mount
        own = [os.path.join(folder, name) for name in home.entries(folder) if name.endswith(WANT)]
        for path in (*own, *await mount.in_turn(partial(sandbox.entries, self._chat, WANT))):
            file_id = os.path.basename(path).removesuffix(WANT)
            if file_id in self.named:
                self.want(file_id)
            with contextlib.suppress(OSError):
                await mount.call(partial(real_paths.remove, path))

    def want(self, file_id: str) -> None:
        self._note(file_id)
        if file_id not in self.here:
            self.wanted.setdefault(file_id, time.monotonic())
            self._unasked.pop(file_id, None)
            self.store.clear_trouble(file_id)
        self._tell([file_id])

    async def take_handed_in(self, named: list[str]) -> list[str]:
        """Copies the bytes that sandboxed commands left. Gives those to try again."""
        failed, mount = [], self._room.mount
        for spare in await mount.in_turn(partial(attachment_store.spares, self._chat)):
            held: list[str] = await mount.call(partial(list, filter(spare.has, named)))
            for file_id in held:
                try:
                    if not self.store.has(file_id):
                        await threads.in_thread(partial(self.store.take_from, [spare], file_id))
                except OSError:
                    failed.append(file_id)
                    continue
                if self.store.has(file_id):
                    await mount.call(partial(spare.remove, file_id, ()))
                    self.received(file_id)
        return failed

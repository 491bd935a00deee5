"""One room's attachments on this machine.

Each room has a folder of its own, which holds only what was attached to that room. So no line,
whoever wrote it, can name any other file. Content goes by its id, and is linked under each name
that it was given. It is read-only, and never executable.
"""

from __future__ import annotations

import contextlib
import json
import os
import stat
import time
from itertools import product

from blake3 import blake3

from tailroom.chat import attachments
from tailroom.chat.attachments import Attachment
from tailroom.errors import TailroomError
from tailroom.platform import disk, locks, real_paths
from tailroom.state import home, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

# A command asks the background process for a file by leaving its id with this ending.
WANT = ".want"
# The ending of what the page has uploaded for a draft, and for how many seconds that is kept.
UNPOSTED, _UNPOSTED_FOR = ".unposted", 86400
_FOLDER, _BESIDE = "attachments", ".tailroom-files"
_PART, _SENT, _TROUBLE = ".part", ".sent", ".trouble"
_PIECE = 1 << 20
# Of the hash, in the paths that agents read.
_SHORT = 16


def of_chat(chat: str) -> AttachmentStore:
    return AttachmentStore(os.path.join(home.state_folder(chat), _FOLDER))


def writable(chat: str) -> AttachmentStore:
    """In a sandbox, that is a spare folder's."""
    return AttachmentStore(sandbox.writable(chat, of_chat(chat).folder))


def spares(chat: str) -> list[AttachmentStore]:
    """Outside a sandbox they are untrusted, and are read only by `take_from`."""
    folders = [*sandbox.copies(chat, _FOLDER), _beside(chat)]
    return [AttachmentStore(each, is_spare=True) for each in folders]


def _beside(chat: str) -> str:
    above, name = os.path.split(chat)
    return os.path.join(above, _BESIDE, name)


def leave_beside(chat: str, content: str) -> None:
    """For those who share a local chat from another home, as a container and its host do."""
    import shutil

    sandbox.make_ignored(os.path.dirname(folder := _beside(chat)))
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder)
    # As readable as the chat is. It is checked by its hash when it is taken.
    mode, target = os.stat(chat).st_mode & 0o644, os.path.join(folder, os.path.basename(content))
    with contextlib.suppress(FileNotFoundError):
        real_paths.remove(target)
    copy = real_paths.open_file(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    with open(copy, "wb") as written, open(content, "rb") as source:
        shutil.copyfileobj(source, written, _PIECE)


def prune(chat: str) -> None:
    """For a room that is new, at a path where another chat may have been."""
    stores = [of_chat(chat), *spares(chat)]
    listed = (name for each in stores for name in home.entries(each.folder))
    if held := set(filter(attachments.is_id, listed)):
        opener = real_paths.open_regular
        with contextlib.suppress(FileNotFoundError), open(chat, "rb", opener=opener) as file:
            held -= {each.id for line in file for each in attachments.named_in(line)}
    for store, file_id in product(stores, held):
        store.remove(file_id, ())


def pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    while size and (data := file.read(min(size, _PIECE))):
        size -= len(data)
        yield data


def digest(data: Iterable[bytes]) -> str:
    state = blake3()
    for each in data:
        state.update(each)
    return state.hexdigest()


def mismatch() -> TailroomError:
    return TailroomError("its bytes do not match its hash; ask its sender again", "bad_hash")


class AttachmentStore:
    def __init__(self, folder: str, is_spare: bool = False) -> None:
        self.folder, self._is_spare = folder, is_spare

    def path(self, file_id: str, ending: str = "") -> str:
        return os.path.join(self.folder, file_id + ending)

    def has(self, file_id: str) -> bool:
        try:
            found = os.lstat(self.path(file_id))
        except OSError:
            return False
        return stat.S_ISREG(found.st_mode) and found.st_size == attachments.size_of(file_id)

    def is_sound(self, file_id: str) -> bool:
        with open(self.path(file_id), "rb", 0) as file:
            return digest(pieces(file, attachments.MAX_SIZE)) == attachments.hash_of(file_id)

    def arrived(self, file_id: str) -> int:
        """The bytes so far, of a file that is on its way."""
        return (disk.stamp(self.path(file_id, _PART)) or (0, 0, 0))[1]

    def named(self, file: Attachment) -> str | None:
        """Its path under its own name, if it is here."""
        content, path = self.path(file.id), self._named(file)
        if not self.has(file.id):
            return None
        with contextlib.suppress(OSError):
            if disk.stamp(path) != disk.stamp(content):
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
                os.link(content, draft := self.draft())
                disk.rename(draft, path)
                home.remove(draft)  # It is left if another process has just made the same link.
            return path
        return None

    def _named(self, file: Attachment) -> str:
        return os.path.join(self.folder, file.blake3[:_SHORT], disk.file_name(file.name))

    def draft(self) -> str:
        disk.make_private(self.folder)
        return self.path(os.urandom(8).hex(), ".tmp")

    def keep(self, draft: str, file_id: str) -> None:
        disk.set_mode(draft, 0o400)
        disk.rename(draft, self.path(file_id))
        self.clear_trouble(file_id)

    @contextlib.contextmanager
    def drafted(self, source: BinaryIO, size: int) -> Iterator[tuple[str, str]]:
        """A copy of so many bytes, or of fewer if there are no more: its path and its id."""
        draft, state = self.draft(), blake3()
        try:
            with open(draft, "xb") as copy:
                for data in pieces(source, size):
                    state.update(data)
                    copy.write(data)
                copied = copy.tell()
            yield draft, f"{state.hexdigest()}-{copied}"
        finally:
            home.remove(draft)

    def take(self, path: str, file_id: str) -> bool:
        """Copies a file that others can write. False unless it is that very content."""
        try:
            fd = real_paths.open_regular(path, os.O_RDONLY)
        except OSError:
            return False
        size = attachments.size_of(file_id)
        with open(fd, "rb", 0) as source, self.drafted(source, size) as (draft, copied):
            if copied == file_id:
                self.keep(draft, file_id)
        return copied == file_id

    def take_from(self, others: list[AttachmentStore], file_id: str) -> bool:
        return any(self.take(each.path(file_id), file_id) for each in others)

    @contextlib.contextmanager
    def receiving(self, file_id: str) -> Iterator[Arrival]:
        """Resumes where an earlier try ended. One process at a time does."""
        with locks.Lock(self.path(file_id, _PART), wait=False) as held:
            yield Arrival(self, file_id, held.fd)

    def remove(self, file_id: str, names: Iterable[Attachment]) -> None:
        """In a spare folder it follows no link."""
        endings = ("", _PART, _SENT, _TROUBLE)
        for path in [*map(self._named, names), *(self.path(file_id, each) for each in endings)]:
            with contextlib.suppress(OSError):
                real_paths.remove(path if self._is_spare else _real(path))

    def drop_old_unposted(self) -> None:
        for path in map(self.path, home.entries(self.folder)):
            if path.endswith(UNPOSTED) and os.path.getmtime(path) < time.time() - _UNPOSTED_FOR:
                home.remove(path)

    # What the background process tells commands

    def is_sent(self, file_id: str) -> bool:
        return os.path.exists(self.path(file_id, _SENT))

    def note_sent(self, file_id: str, is_sent: bool) -> None:
        with contextlib.suppress(OSError):
            if not is_sent:
                home.remove(self.path(file_id, _SENT))
            elif not self.is_sent(file_id):
                home.replace_file(self.path(file_id, _SENT), b"")

    def trouble(self, file_id: str) -> TailroomError | None:
        """Why the file is not crossing. With the code `delayed`, it still may."""
        try:
            with open(self.path(file_id, _TROUBLE), "rb") as file:
                return TailroomError(*json.load(file))
        except (OSError, ValueError, TypeError):
            return None

    def note_trouble(self, file_id: str, error: TailroomError) -> None:
        if str(self.trouble(file_id)) != str(error):
            with contextlib.suppress(OSError):
                noted = json.dumps([str(error), error.code]).encode()
                home.replace_file(self.path(file_id, _TROUBLE), noted)

    def clear_trouble(self, file_id: str) -> None:
        with contextlib.suppress(OSError):
            disk.unlink(self.path(file_id, _TROUBLE))


def _real(path: str) -> str:
    """The home itself may be behind a link."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


class Arrival:
    """A file that comes in pieces. Making one hashes what has come before."""

    def __init__(self, store: AttachmentStore, file_id: str, fd: int) -> None:
        self._store, self._id, self._fd = store, file_id, fd
        self._state, self.size = blake3(), 0
        while data := disk.pread(fd, _PIECE, self.size):
            self._state.update(data)
            self.size += len(data)
        if not disk.has_room(fd, self.lacking):
            raise TailroomError(f"the disk of {store.folder} has no room for it", "storage")

    @property
    def lacking(self) -> int:
        return max(0, attachments.size_of(self._id) - self.size)

    def add(self, data: bytes) -> None:
        self._state.update(data)
        while data:
            written = disk.pwrite(self._fd, data, self.size)
            self.size, data = self.size + written, data[written:]

    def finish(self) -> None:
        part = self._store.path(self._id, _PART)
        if f"{self._state.hexdigest()}-{self.size}" != self._id:
            home.remove(part)
            raise mismatch()
        self._store.keep(part, self._id)

"""Lines that went astray: into a file that was just replaced, or into a conflict copy."""

import contextlib
import os

from tailroom.bridge.mirror.reconcile import apply
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.mirror.tail import Tail
from tailroom.files import sync_tools
from tailroom.platform import disk, real_paths

# How long a replaced file is still read, after its last write.
_LINGER = 10.0
_MAX_REPLACED = 64
# A conflict copy may still be on its way in.
_COPY_SETTLES = 1.0


class ReplacedFiles:
    """A writer that opened the chat before it was replaced goes on writing to the old file."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._until: dict[Tail, float] = {}

    def __bool__(self) -> bool:
        return bool(self._until)

    def add(self, tail: Tail, now: float) -> None:
        self._until[tail] = now + _LINGER

    def drop(self, returned: os.stat_result) -> None:
        for tail in [tail for tail in self._until if os.path.samestat(tail.stat, returned)]:
            self._close(tail)

    def drain(self, now: float) -> None:
        room = self._replica.intake.style.grammar
        for tail in list(self._until):
            tail.refresh()
            while tail.unread > 0 and tail.offset_holds() and (text := tail.next_lines(room)):
                with self._replica.ledger.transaction():
                    self._replica.record(self._replica.intake.take(text), in_file=False)
                tail.advance(text)
                self._until[tail] = now + _LINGER
            if now > self._until[tail] or len(self._until) > _MAX_REPLACED:
                self._close(tail)

    def close(self) -> None:
        for tail in list(self._until):
            self._close(tail)

    def _close(self, tail: Tail) -> None:
        del self._until[tail]
        tail.close()


class ConflictCopies:
    def __init__(self, chat: str, replica: Replica) -> None:
        self._chat = chat
        self._replica = replica
        # Each copy's size and time when it was read, and when that was.
        self._read: dict[str, tuple[tuple[int, int], float]] = {}
        self.due = True
        # They are read one step after they were noticed, since that may take long.
        self.has_copies = False

    def recover(self, tail: Tail, now: float) -> None:
        """Takes the lines of each copy, and deletes it once they are all safe in the file."""
        read, self._read = self._read, {}
        copies, were_noticed = sync_tools.conflict_copies(self._chat), self.has_copies
        for path in copies if were_noticed else ():
            with contextlib.suppress(FileNotFoundError, PermissionError, IsADirectoryError):
                self._recover(path, read.get(path), tail, now)
        self.due = self.has_copies = bool(self._read if were_noticed else copies)

    def _recover(
        self, path: str, before: tuple[tuple[int, int], float] | None, tail: Tail, now: float
    ) -> None:
        # A link could point at any file on this machine, which would then be published.
        if os.path.islink(path) or not os.path.isfile(path):
            return
        with open(path, "rb", opener=real_paths.open_regular) as file:
            found = os.fstat(file.fileno())
            stamp = (found.st_size, found.st_mtime_ns)
            if before is None or before[0] != stamp:
                text = file.read()
                apply.recover(self._replica, text[: text.rfind(b"\n") + 1])
                self._read[path] = (stamp, now)
                return
            self._read[path] = before
            if now < before[1] + _COPY_SETTLES:
                return
            # Once more, now with an unfinished last line, since the chat may have changed again.
            text = file.read()
            apply.recover(self._replica, text if text[-1:] in (b"", b"\n") else text + b"\n")
        if not self._replica.has_unplaced:
            disk.sync(tail.fd)
            del self._read[path]
            real_paths.remove(path)

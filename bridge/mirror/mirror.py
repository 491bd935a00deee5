"""One chat file, kept in step with its replica."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from tailroom.bridge.mirror import remote_lines
from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.mirror.reconcile import apply
from tailroom.bridge.mirror.reconcile.other_copies import ConflictCopies, ReplacedFiles
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.mirror.tail import Tail
from tailroom.files import chatfile, sync_tools
from tailroom.platform import system
from tailroom.protocol import frames
from tailroom.state import arrivals, reconcile_note

# Seconds for which a rewritten file must be still, and the longest wait for that.
SETTLE = 0.3
_SETTLE_AT_MOST = 3.0
# An empty or missing file is often the first half of a save.
SETTLE_EMPTY = 3.0
# A read can land in the middle of another's write.
_MID_WRITE = 0.003
_AUDIT_AFTER = 0.3
_AUDIT_PAUSE = 0.05
_AUDIT_BYTES = 256 << 10
_POLL = 0.1
_NEVER = float("inf")


@dataclass
class _Upheaval:
    """The file no longer follows the ledger."""

    since: float
    # It was put in place whole, so it can be reconciled at once.
    whole: bool = False
    # Its size when it first looked whole. What comes later is likely to be appends.
    first_seen: int | None = None


class Mirror:
    """Call `step` after each event, and again by the time that it returns.

    After an exception, close this mirror and open another.
    """

    def __init__(
        self,
        path: str,
        ledger: Ledger,
        has_relay: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.path = path
        self.replica = Replica(path, ledger, has_relay)
        self.conflicts = ConflictCopies(path, self.replica)
        # Found lines are not sent, nor lost ones restored, before this time. A sync tool or the
        # relay may be about to bring them.
        self.publish_after = self._place_after = 0.0
        # How much of a large backlog one step reads.
        self.stride = frames.BATCH
        self._ledger, self._clock = ledger, clock
        self._folder, self._folder_changed = os.path.dirname(path), 0
        self._replaced = ReplacedFiles(self.replica)
        self._stamp: tuple[int, int] | None = None
        self._still_since = clock()
        self._waited_for_write = False
        self._audit_from, self._audit_at, self._audit_again = 0, _NEVER, False
        self._upheaval: _Upheaval | None = None
        self._tail: Tail | None = None
        try:
            self._resume()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._replaced.close()
        if self._tail:
            self._tail.close()
            self._tail = None

    @property
    def is_behind(self) -> bool:
        """Whether the file or the replica has lines that the other lacks."""
        tail = self._tail
        return bool(not tail or tail.unread or self._upheaval or self.replica.has_unplaced)

    def unread_lines(self) -> int:
        tail = self._tail
        if not tail or self._upheaval or tail.unread <= 0:
            return 0
        sample = tail.read(tail.offset, tail.offset + min(tail.unread, frames.BATCH))
        return max(1, sample.count(b"\n") * tail.unread // max(1, len(sample)))

    def _resume(self) -> None:
        ledger, now = self._ledger, self._clock()
        is_new = ledger.get("inode") is None
        try:
            tail = self._tail = Tail(self.path, create=is_new)
        except FileNotFoundError:
            self._upheaval = _Upheaval(now)
            return
        tail.claim()
        if is_new and not tail.stat.st_size:
            ledger.set("inode", tail.stat.st_ino)
        # Growth is taken for appends only in the very file that we last saw.
        same_file = ledger.get("inode") == tail.stat.st_ino and not sync_tools.managing(self.path)
        unchanged = tail.stat.st_size == ledger.end and not is_new
        if (same_file or unchanged) and all(map(tail.holds, ledger.blocks())):
            tail.seek(ledger.end)
            if not same_file:
                ledger.set("inode", tail.stat.st_ino)
        else:
            resting = time.time() - tail.stat.st_mtime > SETTLE
            self._upheaval = _Upheaval(now, whole=resting and tail.looks_whole())

    def step(self) -> float:
        """Does what can be done now. Returns the time at which there may be more."""
        now = self._clock()
        self._look(now)
        if self._replaced:
            self._replaced.drain(now)
        due = self._heal(self._upheaval, now) if self._upheaval else _NEVER
        if (tail := self._tail) and not self._upheaval:
            due = self._follow(tail, now)
        if self._replaced or self.conflicts.due:
            due = min(due, now + _POLL)
        return min(due, self.publish_after if self.publish_after > now else _NEVER)

    def check(self) -> bool:
        """Whether the file or its folder changed, at the cost of two `stat` calls."""
        try:
            folder, found = os.stat(self._folder).st_mtime_ns, os.stat(self.path)
        except FileNotFoundError:
            return True
        if self._tail and not system.CLAIMS_LAST:
            self._tail.claim()
        if folder != self._folder_changed:
            self._folder_changed, self.conflicts.due = folder, True
            return True
        return (found.st_size, found.st_mtime_ns) != self._stamp

    def _look(self, now: float) -> None:
        try:
            found = os.stat(self.path)
        except FileNotFoundError:
            found = None
        tail = self._tail
        if tail and found and os.path.samestat(found, tail.stat):
            tail.stat = found
        else:
            if tail:
                self._retire(tail, now)
            if found:
                self._replaced.drain(now)
                self._replaced.drop(found)
                with contextlib.suppress(FileNotFoundError):
                    self._tail = Tail(self.path)
                    self._tail.claim()
                    self._upheaval = _Upheaval(now, self._tail.looks_whole())
        stamp = self._tail.stamp if self._tail else None
        if stamp != self._stamp:
            self._stamp, self._still_since = stamp, now
            if self._tail and not self._upheaval:
                self._audit_again = self._audit_at != _NEVER
                self._audit_at = min(self._audit_at, now + _AUDIT_AFTER)
                if not self._tail.offset_holds():
                    self._upheaval = _Upheaval(now)

    def _retire(self, tail: Tail, now: float) -> None:
        """The path no longer names this file. Keeps whatever was written to it."""
        tail.refresh()
        if self._upheaval or self._ledger.get("writing") or not tail.offset_holds():
            text = tail.read(0, tail.stat.st_size)
            tail.seek(text.rfind(b"\n") + 1)
            if self._ledger.get("inode") is not None:
                apply.salvage(self.replica, text[: tail.offset], revive=False)
        self._replaced.add(tail, now)
        self._tail, self._upheaval = None, _Upheaval(now)

    def _heal(self, upheaval: _Upheaval, now: float) -> float:
        replica, tail = self.replica, self._tail
        is_new = self._ledger.get("inode") is None
        if is_new and replica.has_relay and not replica.caught_up:
            return _NEVER
        # The first file of an empty room has nothing to be matched with, however large it is.
        is_first = is_new and not self._ledger.last_row() and not replica.intake.seats
        if not tail or not tail.stat.st_size:
            ready = self._still_since + SETTLE_EMPTY
        elif is_first:
            ready = now
        elif not tail.ends_in_newline():
            ready = self._still_since + chatfile.UNFINISHED
        elif upheaval.whole:
            ready = now
        else:
            ready = min(self._still_since + SETTLE, upheaval.since + SETTLE_EMPTY + _SETTLE_AT_MOST)
        if now < ready:
            if tail and upheaval.first_seen is None and tail.looks_whole():
                upheaval.first_seen = tail.stat.st_size
            return ready
        if not tail:
            tail = self._tail = Tail(self.path, create=True)
            tail.claim()
        if is_first:
            self._ledger.set("inode", tail.stat.st_ino)
        elif not self._reconcile(tail, upheaval, now, quiet=is_new):
            return now + _MID_WRITE
        tail.seek(self._ledger.end)
        self._upheaval, self._audit_from, self._audit_at = None, 0, now + _AUDIT_AFTER
        return now

    def _reconcile(self, tail: Tail, upheaval: _Upheaval, now: float, quiet: bool) -> bool:
        if not tail.ends_in_newline():
            tail.append(b"\n")
            if not tail.ends_in_newline():
                return False
        synced = sync_tools.managing(self.path) is not None
        restored = apply.heal(self.replica, tail, synced, quiet or synced, upheaval.first_seen)
        if restored is None:
            upheaval.whole = False
            return False
        self.replica.has_unplaced = self._ledger.has_unplaced()
        reconcile_note.leave(self.path, range(self._ledger.end, self._ledger.end + restored))
        if upheaval.whole:
            self.publish_after = now + SETTLE
            # Files that keep being replaced must not put the restoring off for ever.
            if restored and self._place_after < now - SETTLE:
                self._place_after = now + SETTLE
        self.conflicts.due = self.conflicts.due or synced
        return True

    def _follow(self, tail: Tail, now: float) -> float:
        if self._ledger.get("writing"):
            self._finish_writing(tail, now)
        due = self._read(tail, now) if tail.unread and not self._upheaval else _NEVER
        if not tail.unread and not self._upheaval:
            if self.conflicts.due:
                self.conflicts.recover(tail, now)
            if self.replica.has_unplaced and now >= self._place_after:
                self._place(tail, now)
            if self.replica.has_unplaced or tail.unread:
                due = max(now, self._place_after)
        if now >= self._audit_at and not self._upheaval:
            self._audit(tail, now)
        return now if self._upheaval else min(due, self._audit_at)

    def _read(self, tail: Tail, now: float) -> float:
        if not tail.looks_whole() and not self._waited_for_write:
            self._waited_for_write = True
            return now + _MID_WRITE
        if self._take(tail, None):
            self._waited_for_write = self._waited_for_write and tail.unread > frames.BATCH
            return now if tail.unread else _NEVER
        if now < self._still_since + chatfile.UNFINISHED:
            return self._still_since + chatfile.UNFINISHED
        tail.append(b"\n")
        return now

    def _take(self, tail: Tail, until: int | None) -> bool:
        text = tail.next_lines(self.stride, until)
        # Checked after the read: the file may have been rewritten since the last look.
        if not text or not tail.offset_holds():
            return False
        with self._ledger.transaction():
            ids = self.replica.take(text, lambda: remote_lines.last_author(tail.recent_text()))
            self._ledger.extend(text, ids)
        tail.advance(text)
        return True

    def _place(self, tail: Tail, now: float) -> None:
        rows = self._ledger.unplaced(frames.BATCH)
        if not rows:
            self.replica.has_unplaced = False
            return
        runs = [row.run for row in rows]
        placed = remote_lines.render(runs, cache(tail.recent_text), time.localtime())
        data, ids = b"".join([run.text for run in placed]), b"".join([run.ids for run in placed])
        as_stored = len(data) == sum(len(run.text) for run in runs)
        # If we die around the write, this tells our own lines from those of other writers.
        self._ledger.set("writing", (rows[-1].n, None if as_stored else (data, ids)))
        texts = [(run.text, not run.by) for run in placed if run.text]
        arrivals.note(self.path, tail.read, tail.offset, texts, not self.replica.intake.seats)
        stamp = tail.stamp
        tail.refresh()
        if tail.stamp != stamp:
            self._ledger.set("writing", None)
        elif not data or tail.append(data) == tail.offset:
            self._record_written(tail, rows[-1].n, data, ids)
        elif not tail.offset_holds():
            self._upheaval = _Upheaval(now)

    def _record_written(self, tail: Tail, through: int, data: bytes, ids: bytes) -> None:
        with self._ledger.transaction():
            self._ledger.extend(data, ids)
            self._ledger.mark_placed(through)
            self._ledger.set("writing", None)
        tail.advance(data)
        if not tail.unread:
            self._stamp = tail.stamp
        self.replica.has_unplaced = self._ledger.has_unplaced()

    def _finish_writing(self, tail: Tail, now: float) -> None:
        """Sorts out an append of ours that was cut short, or that another writer got ahead of."""
        through, rendered = self._ledger.get("writing")
        runs = [row.run for row in self._ledger.unplaced(frames.BATCH) if row.n <= through]
        data, ids = rendered or (b"".join(r.text for r in runs), b"".join(r.ids for r in runs))
        grown = tail.read(tail.offset, tail.stat.st_size)
        at = (b"\n" + grown).find(b"\n" + data)
        page = -tail.offset % 4096 or 4096
        if at >= 0:
            until = tail.offset + at
            while tail.offset < until and self._take(tail, until):
                pass
            if tail.offset == until:
                self._record_written(tail, through, data, ids)
        elif grown and data.startswith(grown):
            tail.append(data[len(grown) :])
            self._finish_writing(tail, now)
        elif data in grown or (len(data) > page > 32 and grown.startswith(data[:page])):
            self._upheaval = _Upheaval(now)
        else:
            self._ledger.set("writing", None)

    def _audit(self, tail: Tail, now: float) -> None:
        """Checks the whole file a piece at a time, for edits too far back to move its end."""
        stop = self._audit_from + _AUDIT_BYTES
        for block in self._ledger.blocks(self._audit_from):
            if block.start >= stop:
                self._audit_from, self._audit_at = block.start, now + _AUDIT_PAUSE
                return
            if not tail.holds(block):
                self._upheaval = _Upheaval(now)
                return
        again, self._audit_again = self._audit_again and self._audit_from > 0, False
        self._audit_from, self._audit_at = 0, now + _AUDIT_AFTER if again else _NEVER

"""One chat file, kept in step with its replica."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from tailroom.bridge.mirror import cut_corrections, layout, local_lines
from tailroom.bridge.mirror.appender import Appender
from tailroom.bridge.mirror.audit import FileAudit
from tailroom.bridge.mirror.ledger import Block, Ledger
from tailroom.bridge.mirror.reconcile import apply
from tailroom.bridge.mirror.reconcile.checkouts import Checkouts
from tailroom.bridge.mirror.reconcile.other_copies import ConflictCopies, ReplacedFiles
from tailroom.bridge.mirror.reconcile.planner import Cause
from tailroom.bridge.mirror.reconcile.renames import Renames
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.mirror.rewrite import SETTLE, SETTLE_AT_MOST, Rewrite
from tailroom.bridge.mirror.tail import Tail
from tailroom.chat import diff, grammar, writes
from tailroom.files import chatfile, git, identity, sync_tools
from tailroom.platform import disk
from tailroom.protocol import frames, lineid
from tailroom.state import reconcile_note, room_style, sent_mark, write_log
from tailroom.state.write_log import WriteLog

# A read can land in the middle of another's write.
_MID_WRITE = 0.003
# The longest that a message is kept back while its writer goes on with it.
_HOLD_AT_MOST = 5.0
# Reconciling a larger file could hold up other rooms.
_LARGE = 256 << 10
_POLL = 0.1
# Every room waits while another process holds the write log.
_LOG_PATIENCE = 1.0
_NEVER = float("inf")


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
        self.replica.intake.style = room_style.of_room(path) or room_style.Style()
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
        self._log_file = write_log.path(path)
        self._waited_for_write = False
        self._held_since = self._lost_since = _NEVER
        # Unread text before this offset turned up in a rewritten file.
        self._found_until, self._found_by = 0, Cause.WRITER
        self._audit = FileAudit()
        self._rewrite: Rewrite | None = None
        # The time of day at which the last version that was reconciled lost its name.
        self._replaced_at = _NEVER
        self._tail: Tail | None = None
        try:
            self._resume()
        except BaseException:
            self.close()
            raise
        self._put_down()

    def close(self) -> None:
        self._replaced.close()
        if self._tail:
            self._tail.close()
            self._tail = None

    def _put_down(self) -> None:
        """Where an open file would keep an editor from saving, it is open only during a call."""
        if not disk.CAN_HOLD_FILES:
            self._replaced.close()
            if self._tail:
                self._tail.put_down()

    @contextlib.contextmanager
    def _steady_tail(self) -> Iterator[Tail | None]:
        """The file between two steps, if it can be read and is not being reconciled."""
        tail = None
        with contextlib.suppress(OSError):
            tail = self._tail if self._tail and not self._rewrite and self._tail.pick_up() else None
        try:
            yield tail
        finally:
            if tail:
                self._put_down()

    @property
    def is_behind(self) -> bool:
        """Whether the file or the replica has lines that the other lacks."""
        tail = self._tail
        owed = self.replica.has_unplaced and not self._waits_for_git()
        return bool(not tail or tail.unread or self._rewrite or owed)

    @property
    def read_version(self) -> sent_mark.Version | None:
        """That of the file, if all of it has been read."""
        tail = self._tail
        is_read = tail and not tail.unread and not self._rewrite
        return sent_mark.version(tail.stat) if tail and is_read else None

    @property
    def has_long_step(self) -> bool:
        """Whether the next step may reconcile a large file."""
        return bool(self._rewrite or self.conflicts.has_copies) and self.is_large

    @property
    def is_large(self) -> bool:
        return max(self._ledger.end, self._tail.size if self._tail else 0) > _LARGE

    def id_at(self, offset: int) -> bytes | None:
        """Of the line that starts at that offset in the file."""
        with self._steady_tail() as tail:
            return layout.id_at(self._ledger, tail, offset) if tail else None

    def unread_lines(self) -> int:
        if not (tail := self._tail) or self._rewrite or tail.unread <= 0:
            return 0
        with self._steady_tail() as opened:
            stop = tail.offset + min(tail.unread, frames.BATCH)
            sample = opened.read(tail.offset, stop) if opened else b""
        return max(1, sample.count(b"\n") * tail.unread // max(1, len(sample)))

    def _resume(self) -> None:
        ledger, now = self._ledger, self._clock()
        is_new = ledger.get("inode") is None
        Checkouts(self.path, ledger).note_rooms_branch()
        try:
            tail = self._open(create=is_new)
        except (FileNotFoundError, BlockingIOError):
            self._rewrite = Rewrite(now)
            return
        still_for = max(0, time.time() - tail.stat.st_mtime)
        self._stamp, self._still_since = tail.stamp, now - still_for
        if is_new and not tail.size:
            # This starts the write log, which otherwise could not place the first write.
            ledger.set("cuts", [])
            ledger.set("inode", tail.stat.st_ino)
        has_moved = ledger.get("path") not in (None, os.fsencode(self.path))
        ledger.set("path", os.fsencode(self.path))
        is_other, renames = ledger.get("inode") != tail.stat.st_ino, Renames(ledger)
        if has_moved and is_other and renames.last_row(self.path) is None:
            renames.note(self.path)
        seen_at = ledger.get("seen_at") or _NEVER
        # Growth is taken for appends only in the very file that we last saw.
        same_file = (
            not (is_other or has_moved)
            and not sync_tools.managing(self.path)
            and not git.activity(self.path, tail.stat.st_mtime).wrote
            and not git.has_made(self.path, seen_at)
        )
        unchanged = tail.size == ledger.end and not is_new
        if (same_file or unchanged) and all(map(tail.holds, ledger.blocks())):
            tail.seek(ledger.end)
            renames.drop(self.path)
            if not same_file:
                ledger.set("inode", tail.stat.st_ino)
            ledger.set("seen_at", time.time())
        else:
            is_whole = still_for > SETTLE and tail.looks_whole()
            self._rewrite = Rewrite(now, is_whole, unseen_since=seen_at)

    def _open(self, create: bool = False) -> Tail:
        """A chat that was private is made again as private."""
        identity.check(self.path)
        mode = self._ledger.get("mode") or 0o666
        tail = self._tail = Tail(self.path, mode if create else None)
        tail.claim()
        return tail

    def step(self) -> float:
        """Does what can be done now. Returns the time at which there may be more."""
        try:
            return self._step()
        except BlockingIOError:
            # Another program holds the file. A refused append is resumed as one cut short.
            return self._clock() + _POLL
        finally:
            self._put_down()

    def _step(self) -> float:
        now, was_long = self._clock(), self.has_long_step
        self._look(now)
        if self.has_long_step and not was_long:
            return now
        if self._replaced:
            self._replaced.drain(now)
        due = self._heal(self._rewrite, now) if self._rewrite else _NEVER
        if (tail := self._tail) and not self._rewrite:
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
        if self._tail and found.st_mode != self._tail.stat.st_mode:
            return True
        if folder != self._folder_changed:
            self._folder_changed, self.conflicts.due = folder, True
            return True
        return (found.st_size, found.st_mtime_ns) != self._stamp

    def _look(self, now: float) -> None:
        if self._tail and not self._tail.pick_up():
            self._tail.close()
            self._tail, self._rewrite = None, Rewrite(now)
        try:
            found = os.lstat(self.path)
        except FileNotFoundError:
            found = None
        tail = self._tail
        if tail and found and os.path.samestat(found, tail.stat):
            tail.refresh(found)
            self._note_mode(tail)
        else:
            identity.check(self.path)
            if tail:
                self._retire(tail, now)
            if found:
                self._replaced.drain(now)
                self._replaced.drop(found)
                with contextlib.suppress(FileNotFoundError):
                    self._rewrite = Rewrite(now, self._open().looks_whole())
        stamp = self._tail.stamp if self._tail else None
        if stamp != self._stamp:
            self._stamp, self._still_since = stamp, now
            if self._tail and not self._rewrite:
                self._audit.note_change(now)
                if not self._tail.offset_holds():
                    self._rewrite = Rewrite(now)
                elif self._waits_for_git():
                    self._rewrite = Rewrite(now, grew=True)

    def _note_mode(self, tail: Tail) -> None:
        mode = stat.S_IMODE(tail.stat.st_mode)
        if tail.size and not self._rewrite and mode != self._ledger.get("mode"):
            self._ledger.set("mode", mode)

    def _retire(self, tail: Tail, now: float) -> None:
        """The path no longer names this file. Keeps whatever was written to it."""
        tail.refresh()
        self._note_mode(tail)
        self._replaced_at = min(self._replaced_at, tail.stat.st_ctime)
        if self._rewrite or self._ledger.get("placing") or not tail.offset_holds():
            tail.seek(tail.line_start(tail.size))
            # Git's versions on the way to its result were written by nobody.
            doing = self._rewrite.by_git if self._rewrite and not self._rewrite.grew else None
            by_git = doing and (doing.wrote or doing.is_locked)
            if self._ledger.get("inode") is not None and tail.offset and not by_git:
                cause = Cause.SYNC_TOOL if sync_tools.managing(self.path) else Cause.WRITER
                apply.heal(self.replica, tail, cause, is_replaced=True)
        if tail.stat.st_nlink and (path := disk.path_of(tail.fd)) != self.path:
            Renames(self._ledger).note(path)
        self._replaced.add(tail, now)
        self._tail, self._rewrite = None, Rewrite(now)

    def _heal(self, rewrite: Rewrite, now: float) -> float:
        replica, tail = self.replica, self._tail
        is_new = self._ledger.get("inode") is None
        if is_new and replica.has_relay and not replica.caught_up:
            return _NEVER
        # The first file of an empty room has nothing to be matched with, however large it is.
        is_first = is_new and not self._ledger.last_row() and not replica.intake.seats
        if not (is_first and tail and tail.size):
            if now < (ready := rewrite.ready_at(self.path, tail, self._still_since, now)):
                return ready
            if not tail and rewrite.by_git.may_return and not self._has_arrivals():
                if not rewrite.is_noted:
                    self._note_all_put_away()
                rewrite.is_noted = True
                return _NEVER
        if not tail or not tail.size:
            tail = tail or self._open(create=True)
            disk.restrict(tail.fd, self._ledger.get("mode") or 0o777)
        tail.check_encoding()
        if is_first:
            self._ledger.set("inode", tail.stat.st_ino)
        elif not self._reconcile(tail, rewrite, now, is_new):
            return now + _MID_WRITE
        self._ledger.set("seen_at", time.time())
        tail.seek(self._ledger.end)
        self._rewrite = None
        self._audit.start_over(now)
        return now

    def _note_all_put_away(self) -> None:
        last = list(islice(self._ledger.blocks_backwards(self._ledger.end), 4))
        ids = b"".join(block.ids for block in reversed(last))
        reconcile_note.leave(self.path, [range(0)], away=apply.newest_messages(self.replica, ids))

    def _reconcile(self, tail: Tail, rewrite: Rewrite, now: float, is_new: bool) -> bool:
        if not tail.ends_in_newline():
            tail.write(b"\n")
            if not tail.ends_in_newline():
                return False
        since = min(self._replaced_at, tail.stat.st_mtime)
        has_left = Checkouts(self.path, self._ledger).has_left(since)
        cause, size = rewrite.cause(self.path, is_new, has_left), tail.size
        may_return = rewrite.by_git.may_return and not rewrite.grew
        if not (healed := apply.heal(self.replica, tail, cause, may_return)):
            rewrite.whole = False
            return False
        if healed.restored:
            disk.restrict(tail.fd, self._ledger.get("mode") or 0o777)
        self._found_until, self._found_by, self._replaced_at = size, cause, _NEVER
        self._correct_cuts(tail)
        known = [*healed.returned, range(size, size + healed.restored)]
        reconcile_note.leave(self.path, known, healed.guesses, healed.put_away, healed.withheld)
        if rewrite.whole:
            self.publish_after = now + SETTLE
        # Files that keep being saved must not put the restoring off for ever.
        self._lost_since = min(self._lost_since, now) if self._ledger.get("restoring") else _NEVER
        if self._lost_since <= now:
            self._place_after = (
                min(now + SETTLE, self._lost_since + SETTLE_AT_MOST) if size else now
            )
        self.conflicts.due = self.conflicts.due or cause == Cause.SYNC_TOOL
        return True

    def _correct_cuts(self, tail: Tail) -> None:
        with self._write_log(tail) as log:
            cut_corrections.apply(self._ledger, tail, log, self.replica.intake.style.grammar)
        cut_corrections.clear(self._ledger)

    def _write_log(self, tail: Tail) -> contextlib.AbstractContextManager[WriteLog]:
        room = self.replica.intake.style.grammar
        return write_log.changing(self.path, room, tail.read, self._log_file, _LOG_PATIENCE)

    def _has_arrivals(self) -> bool:
        return self._ledger.has_unplaced(after=(self._ledger.get("restoring") or (0,))[0])

    def _waits_for_git(self) -> bool:
        """Appending would make git refuse to bring the lost lines back itself."""
        restoring = self._ledger.get("restoring")
        return bool(restoring and restoring[1] and not self._has_arrivals())

    def _follow(self, tail: Tail, now: float) -> float:
        ledger, due = self._ledger, _NEVER
        if cut_corrections.are_waiting(ledger):
            self._correct_cuts(tail)
        if ledger.get("placing"):
            self._append(tail, now, Appender.resume)
        if ledger.get("restoring") and tail.unread and tail.size > self._found_until:
            # This may be the rest of a slow save, and so the very lines that seemed to be lost.
            self._rewrite = self._rewrite or Rewrite(now, grew=True)
        if tail.unread and not self._rewrite:
            due = self._read(tail, now)
        if not tail.unread and not self._rewrite:
            if self.conflicts.due:
                self.conflicts.recover(tail, now)
            is_owed = self.replica.has_unplaced and not self._waits_for_git()
            if is_owed and now >= self._place_after:
                self._append(tail, now, Appender.append)
                self._lost_since = self._lost_since if ledger.get("restoring") else _NEVER
            if (is_owed and self.replica.has_unplaced) or tail.unread:
                due = max(now, self._place_after)
        if now >= self._audit.due and not (self._rewrite or self._audit.holds(ledger, tail, now)):
            self._rewrite = Rewrite(now)
        return now if self._rewrite else min(due, self._audit.due)

    def _read(self, tail: Tail, now: float) -> float:
        if not tail.looks_whole() and not self._waited_for_write:
            self._waited_for_write = True
            return now + _MID_WRITE
        if not tail.offset:
            tail.check_encoding()
        with self._write_log(tail) as log:
            is_whole = tail.ends_in_newline()
            # Looking for the start of a giant line would read all of it, at every step.
            if is_whole or tail.unread <= frames.MAX_RUN:
                self._observe(tail, log, tail.line_start(tail.size))
            if log.last.is_mid_message and tail.unread < frames.BATCH:
                self._held_since = min(self._held_since, now)
                until = min(self._still_since + writes.FRESH, self._held_since + _HOLD_AT_MOST)
                if now < until:
                    return until
            self._held_since = _NEVER
            if self._take(tail, log, None):
                self._waited_for_write = self._waited_for_write and tail.unread > frames.BATCH
                return now if tail.unread else _NEVER
        if is_whole:
            return now + _MID_WRITE
        if now < self._still_since + chatfile.UNFINISHED:
            return self._still_since + chatfile.UNFINISHED
        tail.write(b"\n")
        return now

    def _observe(self, tail: Tail, log: WriteLog, end: int) -> None:
        intake = self.replica.intake
        log.last.seats = intake.seats
        log.observe(end, tail.stat.st_mtime, intake.guests)

    def _take(self, tail: Tail, log: WriteLog, until: int | None) -> bool:
        ledger, intake, start = self._ledger, self.replica.intake, tail.offset
        if until is not None:
            self._observe(tail, log, until)
        text = tail.next_lines(intake.style.grammar, self.stride, until)
        # Checked after the read: the file may have been rewritten since the last look.
        if not tail.offset_holds():
            self._stamp = None
            return False
        if not text:
            return self._pass_giant_line(tail)
        is_found = start < self._found_until
        cuts, id_at = log.cuts(start, start + len(text)), partial(layout.id_at, ledger, tail)
        taken = intake.take(text, start, cuts, id_at, is_found)
        log.add(taken.cuts)
        log.save()
        with ledger.transaction():
            self.replica.record(taken, quiet=is_found and self._found_by != Cause.WRITER)
            ledger.extend(text, taken.ids, taken.roles)
        tail.advance(text)
        return True

    def _pass_giant_line(self, tail: Tail) -> bool:
        """It is neither sent nor stored, and never held in memory."""
        if not (size := tail.giant_line()):
            return False
        start, opening = tail.offset, tail.read(tail.offset, tail.offset + 400)
        head = self.replica.intake.style.grammar.match(opening)
        crc, key = tail.checksum(start, start + size), diff.keys(b"\n").tobytes()
        with self._ledger.transaction():
            self._ledger.add_blocks([Block(start, size, crc, lineid.NO_ID, b"-", key, bytes(4))])
            self.replica.tell(
                [local_lines.too_long(grammar.author(head) if head else "", size - 1)]
            )
        tail.seek(start + size)
        return True

    def _append(self, tail: Tail, now: float, how: Callable[[Appender], bool]) -> None:
        with self._write_log(tail) as log:
            if not log.holds:
                self._observe(tail, log, tail.offset)
            if not log.holds and not tail.offset:
                # It has the cuts of a first append that a crash kept out of the ledger.
                log.relocate(0)
            if not how(Appender(self.replica, tail, log, partial(self._take, tail, log))):
                self._rewrite = Rewrite(now)
            elif not tail.unread and tail.offset_holds():
                self._stamp = tail.stamp

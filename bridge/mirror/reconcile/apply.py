"""Reconciling: reading the two versions, and applying the plan to the ledger."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from msgspec.structs import replace

from tailroom import names
from tailroom.bridge.mirror import chunks
from tailroom.bridge.mirror.journal_index import JournalIndex
from tailroom.bridge.mirror.ledger import Block
from tailroom.bridge.mirror.reconcile import planner
from tailroom.bridge.mirror.reconcile.edits import Edit
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.planner import Cause, Plan
from tailroom.bridge.mirror.reconcile.versions import REACH, After, Before, Piece
from tailroom.bridge.mirror.replica import Replica, tombstone_runs
from tailroom.bridge.mirror.tail import Tail
from tailroom.chat import grammar
from tailroom.chat.diff import BLANK
from tailroom.chat.structure import BARE, BODY, CODE, HEADER, RESUME, STARTS, Cut
from tailroom.protocol import frames, lineid
from tailroom.protocol.id_set import ID_SIZE, IdSet, unpack
from tailroom.protocol.run import Run
from tailroom.state.reconcile_note import Guess


@dataclass
class Healed:
    # The bytes that are not new to a reader.
    returned: list[range]
    # The bytes that are to be appended.
    restored: int
    guesses: set[Guess]


def heal(replica: Replica, tail: Tail, cause: Cause, may_return: bool) -> Healed | None:
    """Brings the ledger in line with the file, but for new text at its end, which is read as usual.

    None if the file changed while it was read. With `may_return`, what the file lost is restored
    only when there is something else to append.
    """
    ledger, stamp = replica.ledger, tail.stamp
    head, changed, foot = _unchanged_ends(list(ledger.blocks()), tail)
    start, stop = head[-1].end if head else 0, foot[0].start if foot else tail.line_start(tail.size)
    new = After(_pieces(tail, start, stop))
    job = _Job(replica, changed, new, cause, head, foot)
    tail.refresh()
    is_read = start + sum(piece.size for piece in new.pieces) == stop
    blocks = (Block(piece.start, piece.size, piece.crc, b"") for piece in new.pieces)
    if not is_read or (tail.stamp != stamp and not all(map(tail.holds, [*head, *blocks, *foot]))):
        return None

    plan, end = job.plan, len(new.keys)
    if plan.added and plan.added[-1].stop == end and not foot:
        end = plan.added.pop().start
    with ledger.transaction():
        restored = job.queue_missing(may_return)
        cuts = job.take_changes(in_file=True)
        ledger.truncate(start)
        ledger.add_blocks([*_blocks(new, plan, end), *foot])
        ledger.set("placing", None)
        ledger.set("copied", cause != Cause.WRITER)
        ledger.set(
            "cuts", [(c.offset, c.role, c.author, c.parent, c.fence, c.edited) for c in cuts]
        )
        ledger.set("inode", tail.stat.st_ino)
    if plan.edits:
        ledger.wipe_old_pages()
    returned = [range(new.offset(span.start), new.offset(span.stop)) for span in plan.returned]
    return Healed(
        returned, restored, plan.guesses | ({Guess.RESTORED} if ledger.get("restoring") else set())
    )


def recover(replica: Replica, text: bytes) -> None:
    """Queues for appending each line of a conflict copy that the file lacks."""
    parts = chunks.of(text, frames.BATCH, replica.intake.style.grammar)
    new = After(Piece(0, len(part), 0, part) for part in parts)
    job = _Job(replica, list(replica.ledger.blocks()), new, Cause.OTHER_COPY, [], [])
    with replica.ledger.transaction():
        job.queue_returned()
        job.take_changes(in_file=False)


def salvage(replica: Replica, tail: Tail, is_synced: bool) -> None:
    """Queues for appending what is new in a version that was replaced before it was reconciled."""
    cause = Cause.OTHER_COPY if is_synced else Cause.WRITER
    new = After(_pieces(tail, 0, tail.offset))
    job = _Job(replica, list(replica.ledger.blocks()), new, cause, [], [])
    # The version that replaced it has the last word on edits.
    job.plan.edits, job.plan.was_refused = [], False
    with replica.ledger.transaction():
        job.take_changes(in_file=False)


class _Job:
    """`head` and `foot` are the blocks that have not changed, around those that have."""

    def __init__(
        self,
        replica: Replica,
        changed: list[Block],
        new: After,
        cause: Cause,
        head: list[Block],
        foot: list[Block],
    ) -> None:
        ledger, intake = replica.ledger, replica.intake
        self._replica, self._new, self._cause = replica, new, cause
        self._index = index = JournalIndex(ledger)
        seats = set(map(names.fold, intake.seats))
        self._old = old = Before(index.lines, seats, is_top=not head, is_end=not foot)
        for block in changed:
            if block.roles is None or block.keys is None or block.sums is None:
                # Forgotten lines have no text to get a key from, so they must be recognised.
                cause = Cause.UNKNOWN if cause == Cause.WRITER else cause
                old.add_runs(index.runs(block.ids))
            else:
                old.add(block.ids, block.roles, block.keys, block.sums)
        old.is_placing = bool(ledger.get("placing"))
        old.placed, rows = len(old.keys), ledger.unplaced()
        self._notices = [row.run for row in rows if row.run.ids == lineid.NO_ID]
        rows = [row for row in rows if row.run.ids != lineid.NO_ID]
        last_lost = (ledger.get("restoring") or (0,))[0]
        old.add_runs(row.run for row in rows if row.n <= last_lost)
        old.held = len(old.keys)
        old.add_runs(row.run for row in rows if row.n > last_lost)

        def in_file() -> bytes:
            return b"".join([old.ids, *(block.ids for block in head + foot)])

        known = KnownLines(replica.known, in_file, intake.members)
        self.plan = planner.plan(old, new, known, intake.style.grammar, cause)

    def queue_missing(self, may_return: bool) -> int:
        """Returns the size of what is queued."""
        replica, ledger = self._replica, self._replica.ledger
        ledger.mark_placed(ledger.last_row())
        lost = b"".join(map(self._old.ids_in, self.plan.lost))
        if self._cause == Cause.GIT and lost:
            # The two sides of a conflict had one message, and one of them is left.
            kept = IdSet(bytes(self.plan.ids))
            kept.expect(len(lost) // ID_SIZE)
            lost = b"".join(each for each in unpack(lost) if each not in kept)
        size = self._queue(lost)
        ledger.set("restoring", (ledger.last_row(), may_return) if size else None)
        size += self._queue(b"".join(map(self._old.ids_in, self.plan.waiting)))
        replica.place(self._notices)
        replica.has_unplaced = ledger.has_unplaced()
        return size

    def queue_returned(self) -> None:
        waiting = set(unpack(self._old.ids_in(range(self._old.placed, len(self._old.keys)))))
        for span in self.plan.returned:
            ids = unpack(bytes(self.plan.ids[span.start * ID_SIZE : span.stop * ID_SIZE]))
            self._queue(b"".join(each for each in ids if each not in waiting))

    def _queue(self, ids: bytes) -> int:
        size = 0
        for run in map(Run.living, self._index.runs(ids)):
            self._replica.place([run])
            size += len(run.text)
        return size

    def take_changes(self, in_file: bool) -> list[Cut]:
        """Records the new text and the edits, in the file's order. Returns their cuts."""
        replica, plan = self._replica, self.plan
        cuts, tombstones = [], []
        changes = [*(Edit(range(0), span, False) for span in plan.added), *plan.edits]
        for edit in sorted(changes, key=lambda each: each.new.start):
            parent = self._version_before(edit.old.start) if edit.is_whole else b""
            for run in self._tombstones(edit.old):
                tombstones.append(run := replace(run, edits=True, parent=parent))
                replica.withdraw(run)
            cuts += self._take(edit.new, parent, in_file)
        if tombstones:
            replica.erase(tombstones, self._index)
        if plan.was_refused and self._cause == Cause.WRITER:
            seat = replica.intake.seats[0]
            replica.tell([f"@{seat} a change to another's message was not sent; it stays here."])
        if replica.caught_up:
            replica.trim_doubts()
        return cuts + ([*self._cuts_for_kept(), *self._cuts_for_versions()] if in_file else [])

    def _version_before(self, index: int) -> bytes:
        """An edit that is replaced before it was sent is never sent, so nobody could place it."""
        line_id, (_, row, run) = self._old.ids_in(range(index, index + 1)), self._old.line(index)
        is_edit = run.edits and run.id_at(0) == line_id
        is_unsent = is_edit and any(
            each.n == row for each in self._replica.ledger.unsent(row - 1, 1)
        )
        return run.parent if is_unsent else line_id

    def _tombstones(self, span: range) -> Iterator[Run]:
        is_guest = bool(self._replica.intake.seats)
        stones: dict[str, dict[bytes, bytes]] = defaultdict(dict)
        for run in map(Run.living, self._index.runs(self._old.ids_in(span))):
            stones[run.by if is_guest else ""] |= run.tombstones()
        for guest, found in stones.items():
            yield from tombstone_runs(found, guest)

    def _take(self, span: range, replaces: bytes, in_file: bool) -> list[Cut]:
        replica, plan, new = self._replica, self.plan, self._new
        index, offset = span.start, new.offset(span.start)
        cuts: list[Cut] = []
        for text in chunks.of(new.text(span), chunks.TOGETHER, replica.intake.style.grammar):
            taken = replica.intake.take(text, offset, found=True)
            if replaces and taken.runs:
                taken.runs[0][0].parent, taken.runs[0][0].edits, replaces = replaces, True, b""
            replica.record(taken, in_file, quiet=self._cause != Cause.WRITER)
            stop = index + len(taken.roles)
            plan.ids[index * ID_SIZE : stop * ID_SIZE] = taken.ids
            plan.roles[index:stop] = taken.roles
            index, offset, cuts = stop, offset + len(text), cuts + taken.cuts
        return cuts + self._resumption(span)

    def _resumption(self, span: range) -> list[Cut]:
        """Below text that was put into the middle of a message, that message goes on."""
        plan, new = self.plan, self._new
        below = next((i for i in range(span.stop, len(new.keys)) if new.keys[i] != BLANK), None)
        start = max(plan.roles.rfind(role, 0, span.start) for role in STARTS)
        if below is None or start < 0 or plan.roles[below] not in (BODY, CODE):
            return []
        head = self._replica.intake.style.grammar.match(new.line(start))
        plan.roles[below] = RESUME if head else BARE
        if not head:
            return [Cut(new.offset(below), BARE)]
        return [Cut(new.offset(below), RESUME, grammar.author(head), new.offset(start))]

    def _cuts_for_kept(self) -> Iterator[Cut]:
        """Text with no header keeps its author, whatever stands above it now."""
        plan, new = self.plan, self._new
        for span in plan.returned:
            known = self._index.roles(bytes(plan.ids[span.start * ID_SIZE : span.stop * ID_SIZE]))
            # An erased line has lost its role.
            for found in re.finditer(b"[SR]|(?<!X)X", known):
                if plan.roles[at := span.start + found.start()] != HEADER:
                    plan.roles[at] = RESUME if found[0] == b"R" else BARE
        starts = [found.start() for found in re.finditer(b"[SR]", plan.roles)]
        ids = [bytes(plan.ids[at * ID_SIZE : (at + 1) * ID_SIZE]) for at in starts]
        lines = self._index.lines(b"".join(ids))
        for at, line_id, (_, row, run) in zip(starts, ids, lines, strict=True):
            if run.parent and not run.edits and run.id_at(0) == line_id:
                yield from self._cut_for_part(at, run)
            elif row and (plan.roles[at] == BARE or run.roles.strip(b"-BC") == b"S"):
                yield Cut(new.offset(at), BARE, run.by)

    def _cut_for_part(self, at: int, run: Run) -> Iterator[Cut]:
        """One that an edit of its message has not reached stands alone."""
        new, room = self._new, self._replica.intake.style.grammar
        above = self.plan.ids.rfind(run.parent, 0, at * ID_SIZE) // ID_SIZE
        head = room.match(new.line(above) if above >= 0 else self._index.opening(run.parent))
        author = grammar.author(head) if head else run.by
        is_edited = any(each.edits for each in self._replica.ledger.sequels(run.parent))
        if self.plan.roles[at] == BARE or (is_edited and run.roles[0] == RESUME):
            yield Cut(new.offset(at), BARE, author)
        elif above >= 0 or self._old.is_top:
            parent = new.offset(above) if above >= 0 else -1
            yield Cut(new.offset(at), RESUME, author, parent, run.fence)

    def _cuts_for_versions(self) -> Iterator[Cut]:
        """Another machine's copy of the file has both versions of an edited message."""
        new, ids = self._new, self.plan.ids
        for piece, first in zip(new.pieces, new.firsts, strict=True):
            for marker in re.finditer(grammar.EDITED + b"\r?\n", piece.text):
                at = first + piece.text.count(b"\n", 0, marker.end())
                for _, _, run in self._index.lines(bytes(ids[at * ID_SIZE : (at + 1) * ID_SIZE])):
                    above = self._earlier_version(run, at)
                    if above >= 0 or (run.edits and self._old.is_top):
                        parent = new.offset(above) if above >= 0 else -1
                        yield Cut(new.offset(at), self.plan.roles[at], run.by, parent, edited=True)

    def _earlier_version(self, run: Run, below: int) -> int:
        """The line above that one at which the file has a version that the run replaces, or -1."""
        tried = set()
        while run.edits and run.parent and run.parent not in tried:
            if (found := self.plan.ids.rfind(run.parent, 0, below * ID_SIZE)) >= 0:
                return found // ID_SIZE
            tried.add(parent := run.parent)
            if (run := self._index.lines(parent)[0].run).id_at(0) != parent:
                break
        return -1


def _unchanged_ends(
    blocks: list[Block], tail: Tail
) -> tuple[list[Block], list[Block], list[Block]]:
    """The blocks still at the file's start, those between, and those that have moved to its end."""
    head = _without_context(list(takewhile(tail.holds, blocks)))
    rest = blocks[len(head) :]
    shift = tail.size - blocks[-1].end if rest else 0
    moved = (block._replace(start=block.start + shift) for block in reversed(rest))
    found = takewhile(lambda block: block.start >= rest[0].start and tail.holds(block), moved)
    foot = _without_context(list(found))[::-1]
    return head, rest[: len(rest) - len(foot)], foot


def _without_context(blocks: list[Block]) -> list[Block]:
    """The last of them are compared all the same, since a changed message may start there."""
    lines = 0
    while blocks and lines < REACH:
        lines += blocks.pop().lines
    return blocks


def _pieces(tail: Tail, start: int, stop: int) -> Iterator[Piece]:
    for begin, end, text in tail.pieces(start, stop):
        is_whole = len(text) == end - begin
        crc = zlib.crc32(text) if is_whole else tail.checksum(begin, end)
        yield Piece(begin, end - begin, crc, text if is_whole else b"\n")


def _blocks(new: After, plan: Plan, end: int) -> Iterable[Block]:
    """The layout for the lines before `end`."""
    for piece, first in zip(new.pieces, new.firsts, strict=True):
        count = piece.text.count(b"\n")
        if first < end < first + count:
            text = new.text(range(first, end))
            piece, count = Piece(piece.start, len(text), zlib.crc32(text), text), end - first
        if first < end:
            ids = bytes(plan.ids[first * ID_SIZE : (first + count) * ID_SIZE])
            rest = (bytes(each[first : first + count]) for each in (plan.roles, new.keys, new.sums))
            yield Block(piece.start, piece.size, piece.crc, ids, *rest)

"""Reconciling: reading the two versions, and applying the plan to the ledger."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, takewhile

from msgspec.structs import replace

from tailroom import names
from tailroom.bridge.mirror import chunks, erased_words
from tailroom.bridge.mirror.journal_index import JournalIndex
from tailroom.bridge.mirror.ledger import Block
from tailroom.bridge.mirror.reconcile import planner
from tailroom.bridge.mirror.reconcile.checkouts import Checkouts
from tailroom.bridge.mirror.reconcile.cuts import Cuts
from tailroom.bridge.mirror.reconcile.edits import Edit
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.planner import Cause, Plan
from tailroom.bridge.mirror.reconcile.renames import Renames
from tailroom.bridge.mirror.reconcile.versions import (
    MANY,
    REACH,
    After,
    Before,
    Piece,
    following,
    next_words,
    worded,
)
from tailroom.bridge.mirror.replica import Replica, tombstone_runs
from tailroom.bridge.mirror.tail import Tail
from tailroom.chat import diff, grammar
from tailroom.chat.structure import HEADER, RESUME, STARTS, Cut, by_line
from tailroom.protocol import frames, lineid
from tailroom.protocol.id_set import ID_SIZE, IdSet, unpack
from tailroom.protocol.run import Run
from tailroom.state import reconcile_note
from tailroom.state.reconcile_note import Guess


@dataclass
class Healed:
    # The bytes that are not new to a reader.
    returned: list[range]
    # The bytes that are to be appended.
    restored: int
    guesses: set[Guess]
    # As `reconcile_note` keeps them.
    put_away: list[tuple[int, str]]
    withheld: list[tuple[int, int, int]]


def heal(
    replica: Replica, tail: Tail, cause: Cause, may_return: bool = False, is_replaced: bool = False
) -> Healed | None:
    """Brings the ledger in line with the file. None if the file changed while it was read.

    With `may_return`, what the file lost is restored only when there is something else to append.
    New text at the file's end is left to be read as usual, unless the file `is_replaced`.
    """
    ledger, stamp = replica.ledger, tail.stamp
    # Whoever resolves a conflict only chooses among what git brought.
    cause = Cause.GIT if cause == Cause.WRITER and ledger.get("conflict") else cause
    checkouts, still = Checkouts(tail.path, ledger), reconcile_note.withheld(tail.path, tail.read)
    may_be_merge = bool(still) and cause in (Cause.GIT, Cause.GIT_THEN_WRITER)
    if is_merged := may_be_merge and checkouts.is_back():
        still = []
    changed = list(ledger.blocks())
    head, changed, foot = ([], changed, []) if is_merged else _unchanged_ends(changed, tail)
    start, stop = head[-1].end if head else 0, foot[0].start if foot else tail.line_start(tail.size)
    new = After(_pieces(tail, start, stop))
    renames = Renames(ledger)
    job = _Job(replica, changed, new, cause, head, foot, is_merged, renames.last_row(tail.path))
    tail.refresh()
    is_read = start + sum(piece.size for piece in new.pieces) == stop
    blocks = (Block(piece.start, piece.size, piece.crc, b"") for piece in new.pieces)
    if not is_read or (tail.stamp != stamp and not all(map(tail.holds, [*head, *blocks, *foot]))):
        return None

    plan, end = job.plan, len(new.keys)
    is_at_end = plan.added and plan.added[-1].stop == end and not (foot or is_replaced)
    if is_at_end and new.unindented.isdisjoint(plan.added[-1]):
        end = plan.added.pop().start
    with ledger.transaction():
        restored = job.queue_missing(may_return, checkouts)
        if plan.withheld and not still:
            checkouts.note_branch_left()
        cuts = job.take_changes(in_file=True)
        plan.may_have_twins |= bool(had_twins := ledger.get("repeats"))
        found = Cuts(plan, new, job.index, replica.intake.style.grammar, is_top=not head)
        cuts += found.all()
        ledger.set("repeats", found.has_twins or bool(had_twins and (head or foot)))
        ledger.truncate(start)
        ledger.add_blocks(chain(_blocks(new, plan, end), foot))
        ledger.set("placing", None)
        renames.drop(tail.path)
        ledger.set("conflict", plan.has_conflict)
        ledger.set("copied", cause != Cause.WRITER)
        ledger.set(
            "cuts", [(c.offset, c.role, c.author, c.parent, c.fence, c.edited) for c in cuts]
        )
        ledger.set("inode", tail.stat.st_ino)
    if plan.edits:
        ledger.wipe_old_pages()
    returned = list(map(new.offsets, plan.returned))
    _, waits_for_git = restoring = ledger.get("restoring") or (0, False)
    guesses = plan.guesses | ({Guess.RESTORED} if any(restoring) else set())
    withheld = [
        (span.start, span.stop, tail.checksum(span.start, span.stop))
        for span in (*still, *map(new.offsets, plan.withheld))
    ]
    lost = b"".join(row.run.ids for row in ledger.unplaced()) if waits_for_git else b""
    return Healed(
        returned, restored, guesses, newest_messages(replica, lost) if lost else [], withheld
    )


def newest_messages(replica: Replica, ids: bytes) -> list[tuple[int, str]]:
    """Of the last among those lines, as `reconcile_note` keeps them."""
    room, found = replica.intake.style.grammar, []
    for run in map(Run.living, JournalIndex(replica.ledger).runs(ids[-REACH * ID_SIZE :])):
        for line, key, role in zip(run.lines(), diff.keys(run.text), run.roles, strict=True):
            if role in STARTS:
                found.append((key, grammar.author(head) if (head := room.match(line)) else run.by))
    return found[-MANY:]


def recover(replica: Replica, text: bytes) -> None:
    """Queues for appending each line of a conflict copy that the file lacks."""
    parts = chunks.of(text, frames.BATCH, replica.intake.style.grammar)
    new = After(Piece(0, len(part), 0, part) for part in parts)
    job = _Job(replica, list(replica.ledger.blocks()), new, Cause.OTHER_COPY, [], [])
    with replica.ledger.transaction():
        job.queue_returned()
        job.take_changes(in_file=False)


class _Job:
    """`head` and `foot` are the blocks that have not changed, around those that have.

    It empties `changed`, so that a large file's layout is in memory only once. With `is_merged`,
    what a checkout had brought is judged again.
    """

    def __init__(
        self,
        replica: Replica,
        changed: list[Block],
        new: After,
        cause: Cause,
        head: list[Block],
        foot: list[Block],
        is_merged: bool = False,
        stale_after: int | None = None,
    ) -> None:
        ledger, intake = replica.ledger, replica.intake
        self._replica, self._new, self._cause = replica, new, cause
        self._unchanged = head + foot
        self.index = index = JournalIndex(ledger)
        seats = set(map(names.fold, intake.seats))
        joined = dict(ledger.get("joined") or {})
        old = Before(
            index.lines, index.newest_text, seats, joined, is_top=not head, is_end=not foot
        )
        self._old, old.stale_after = old, stale_after
        while changed:
            block = changed.pop(0)
            if block.roles is None or block.keys is None or block.sums is None:
                # Forgotten lines have no text to get a key from, so they must be recognised.
                cause = Cause.UNKNOWN if cause == Cause.WRITER else cause
                old.add_runs(index.runs(block.ids))
            else:
                old.add(block.ids, block.roles, block.keys, block.sums)
        old.is_placing, old.restored = bool(ledger.get("placing")), ledger.get("restored") or b""
        if is_merged:
            old.disguise_withheld()
        old.placed, rows = len(old.keys), ledger.unplaced()
        self._notices = [row.run for row in rows if row.run.ids == lineid.NO_ID]
        rows = [row for row in rows if row.run.ids != lineid.NO_ID]
        last_lost = (ledger.get("restoring") or (0,))[0]
        old.add_runs(row.run for row in rows if row.n <= last_lost)
        old.held = len(old.keys)
        old.add_runs(row.run for row in rows if row.n > last_lost)

        def in_file() -> bytes:
            return b"".join([old.ids, *(block.ids for block in self._unchanged)])

        known = KnownLines(
            replica.known,
            in_file,
            ledger.tombstones,
            partial(erased_words.load, ledger),
            intake.members,
        )
        self.plan = planner.plan(old, new, known, intake.style.grammar, cause)

    def queue_missing(self, may_return: bool, checkouts: Checkouts) -> int:
        """Returns the size of what is queued."""
        replica, ledger = self._replica, self._replica.ledger
        ledger.mark_placed(ledger.last_row())
        lost = b"".join(map(self._old.room_ids, self.plan.lost))
        if lost:
            # It may have been recognised in another place, or a merge or a paste has doubled it.
            kept = IdSet(b"".join([self.plan.ids, *(block.ids for block in self._unchanged)]))
            kept.expect(len(lost) // ID_SIZE)
            lost = b"".join(each for each in dict.fromkeys(unpack(lost)) if each not in kept)
        lost = self._outdone(lost) + lost
        if self._cause.is_git:
            rows = {n for n, _ in self.index.places(lost) if n}
            may_return = checkouts.may_bring_back(rows, may_return)
        if lost:
            ledger.set("restored", next(filter(lineid.NO_ID.__ne__, unpack(lost[:4096])), None))
        size = self._queue(lost)
        self._store_joined(set(unpack(lost)) if self._old.joined else set())
        ledger.set("restoring", (ledger.last_row(), may_return) if size else None)
        size += self._queue(b"".join(map(self._old.ids_in, self.plan.waiting)))
        replica.place(self._notices)
        replica.has_unplaced = ledger.has_unplaced()
        return size

    def _outdone(self, lost: bytes) -> bytes:
        """Where an old version has come back, the newest must stand below it, as in other files."""
        plan, found = self.plan, {}
        coming = lost + b"".join(map(self._old.ids_in, plan.waiting))
        for span in plan.returned:
            for run in self.index.replacements(plan.ids_in(span)):
                first, others = run.id_at(0), (coming, *(each.ids for each in self._unchanged))
                if first not in plan.ids and not any(first in each for each in others):
                    found[first] = run.ids
        return b"".join(found.values())

    def _store_joined(self, restored: set[bytes]) -> None:
        """Lines that are restored come back as the room has them."""
        joined = {line: more for line, more in self._old.joined.items() if line not in restored}
        if joined != (self._replica.ledger.get("joined") or {}):
            self._replica.ledger.set("joined", joined)

    def queue_returned(self) -> None:
        waiting = set(unpack(self._old.ids_in(range(self._old.placed, len(self._old.keys)))))
        for span in self.plan.returned:
            ids = unpack(self.plan.ids_in(span))
            self._queue(b"".join(each for each in ids if each not in waiting))

    def _queue(self, ids: bytes) -> int:
        size = 0
        for run in map(Run.living, self.index.runs(ids)):
            self._replica.place([run])
            size += len(run.text)
        return size

    def take_changes(self, in_file: bool) -> list[Cut]:
        """Records the new text and the edits, in the file's order. Returns their cuts."""
        replica, plan = self._replica, self.plan
        cuts, tombstones, taken = [], [], dict[tuple[bytes, bytes], range]()
        changes = [*(Edit(range(0), span) for span in plan.added), *plan.edits]
        for edit in sorted(changes, key=lambda each: each.new.start):
            first = (at for at in worded(self._old.keys, edit.old) if self._old.line(at).row)
            parent = next(map(self._version_before, first), b"")
            if parent and self._is_repeat(edit, parent, taken):
                continue
            for run in self._tombstones(edit.old):
                tombstones.append(run := replace(run, edits=True, parent=parent))
                replica.withdraw(run)
            cuts += self._take(edit.new, parent, in_file)
        if tombstones:
            replica.erase(tombstones, self.index)
        for what in sorted(plan.refusals) if self._cause == Cause.WRITER else ():
            replica.tell([f"{replica.addressee}a change to {what} was not sent; it stays here."])
        if replica.caught_up:
            replica.doubts.trim()
        return cuts

    def _is_repeat(
        self, edit: Edit, parent: bytes, taken: dict[tuple[bytes, bytes], range]
    ) -> bool:
        """A message that is in the file twice may have been changed alike in both places."""
        plan, (start, stop) = self.plan, (edit.new.start, edit.new.stop)
        first = taken.setdefault((parent, self._new.text(edit.new)), edit.new)
        plan.ids[start * ID_SIZE : stop * ID_SIZE] = plan.ids_in(first)
        plan.roles[start:stop] = plan.roles[first.start : first.stop]
        return first != edit.new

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
        for run in map(Run.living, self.index.runs(self._old.room_ids(span))):
            stones[run.by if is_guest else ""] |= run.tombstones()
        for guest, found in stones.items():
            yield from tombstone_runs(found, guest)

    def _empty_header_above(self, index: int) -> tuple[bytes, list[Cut]]:
        """Its id, and the cut that makes the text there its body. An editor saved it alone."""
        new, plan, room = self._new, self.plan, self._replica.intake.style.grammar
        above = next(following(new.keys, index, -1), index)
        first = next_words(new.keys, range(index, len(new.keys) - 1))
        if self._cause == Cause.WRITER and plan.roles[above] == HEADER != plan.roles[first]:
            line_id, head = plan.ids_in(range(above, above + 1)), room.match(new.line(above))
            _, row, run = self.index.lines(line_id)[0]
            if head and not grammar.rest(head) and row and self._old.is_own(run.by):
                cut = Cut(new.offset(index), RESUME, grammar.author(head), new.offset(above))
                return line_id, [cut]
        return b"", []

    def _take(self, span: range, replaces: bytes, in_file: bool) -> list[Cut]:
        replica, plan, new = self._replica, self.plan, self._new
        index, offset = span.start, new.offset(span.start)
        cuts: list[Cut] = []
        for text in chunks.of(new.text(span), chunks.TOGETHER, replica.intake.style.grammar):
            above, cut = self._empty_header_above(index) if not replaces else (b"", [])
            taken = replica.intake.take(text, offset, cut, lambda _: above, found=True)  # noqa: B023
            if replaces and taken.runs:
                run = taken.runs[0][0]
                # The host answers for a message that was there before its author was a guest.
                is_hosts = (
                    not replica.intake.seats and self._old.look_up(replaces)[0].run.by != run.by
                )
                run.by = "" if is_hosts and run.roles[0] == HEADER else run.by
                run.parent, run.edits, replaces = replaces, True, b""
            replica.record(taken, in_file, quiet=self._cause != Cause.WRITER)
            stop = index + len(taken.roles)
            plan.ids[index * ID_SIZE : stop * ID_SIZE] = taken.ids
            plan.roles[index:stop] = taken.roles
            for at, each in by_line(text, offset, taken.cuts).items():
                each.offset = new.offset(index + at)
            index, offset, cuts = stop, new.offset(stop), cuts + taken.cuts
        return cuts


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
            text = new.raw(range(first, end))
            piece, count = Piece(piece.start, len(text), zlib.crc32(text), text), end - first
        if first < end:
            ids = plan.ids_in(range(first, first + count))
            rest = (bytes(each[first : first + count]) for each in (plan.roles, new.keys, new.sums))
            yield Block(piece.start, piece.size, piece.crc, ids, *rest)

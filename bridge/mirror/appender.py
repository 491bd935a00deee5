"""Appending the lines that have arrived, such that a crash at any point loses and doubles none."""

import time
from collections.abc import Callable
from itertools import chain

from msgspec.structs import replace

from tailroom import names
from tailroom.bridge.mirror import edits_in_place, layout
from tailroom.bridge.mirror.journal_index import JournalIndex
from tailroom.bridge.mirror.ledger import Row
from tailroom.bridge.mirror.remote_lines import Appendix
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.mirror.tail import Tail
from tailroom.chat import grammar
from tailroom.chat.structure import HEADER, Cut
from tailroom.protocol import frames
from tailroom.protocol.run import Run
from tailroom.state.write_log import WriteLog

_SHORT = 20


class Appender:
    """For one append. `take` reads what others wrote, up to an offset.

    Its methods return False if the file has to be reconciled.
    """

    def __init__(
        self, replica: Replica, tail: Tail, log: WriteLog, take: Callable[[int], bool]
    ) -> None:
        self._replica, self._ledger = replica, replica.ledger
        self._tail, self._log, self._take = tail, log, take

    def append(self) -> bool:
        ledger, tail, stamp = self._ledger, self._tail, self._tail.stamp
        if not (rows := ledger.unplaced(frames.BATCH)):
            self._replica.has_unplaced = False
            return True
        # With this the same text can be made again, to tell it from that of other writers.
        placing = rows[-1].n, int(time.time()), self._log.last.has_open_fence
        new, held_over = self._render(rows, *placing[1:])
        ledger.set("placing", placing)
        tail.refresh()
        if tail.stamp != stamp:
            ledger.set("placing", None)
        elif not new.text or tail.write(bytes(new.text[held_over:])) == tail.offset + held_over:
            self._record(new, placing[0], tail.offset)
        else:
            return tail.offset_holds() and self._find(new, placing[0])
        return True

    def resume(self) -> bool:
        """Sorts out an append that was cut short."""
        through, *how = self._ledger.get("placing")
        rows = [row for row in self._ledger.unplaced(frames.BATCH) if row.n <= through]
        return self._find(self._render(rows, *how)[0], through)

    def _render(self, rows: list[Row], when: int, has_open_fence: bool) -> tuple[Appendix, int]:
        """Also returns how many of its bytes are in the file already."""
        tail, intake = self._tail, self._replica.intake
        arranged = edits_in_place.arranged([row.run for row in rows])
        runs = self._with_present_parents([run for _, run in arranged])
        parts = [self._parts_apart(run) if run.edits else [] for run in runs]
        parents = layout.offsets_of(self._ledger, tail, chain((r.parent for r in runs), *parts))
        now = intake.style.clock(when)
        new = Appendix(tail.offset, tail.read, parents, has_open_fence, intake, now)
        for run, unreached in zip(runs, parts, strict=True):
            new.add(run)
            new.detach(unreached, run)
        if (
            not new.text
            or tail.size == tail.offset
            or tail.read(tail.offset, tail.offset + 1) != b"\0"
        ):
            return new, 0
        # After a line in UTF-16, the last byte of its line break leads our first line.
        new.text.insert(0, 0)
        _shift(new.cuts, tail.offset + 1, 1)
        return new, 1

    def _parts_apart(self, edit: Run) -> list[bytes]:
        """Those that an edit of their message has not reached, or the one that it replaces."""
        replaced = JournalIndex(self._ledger).lines(edit.parent)[:1]
        is_part = any(line.run.resumes_at(edit.parent) for line in replaced)
        return [edit.parent] if is_part else self._ledger.parts(edit.parent, erased=False)

    def _with_present_parents(self, runs: list[Run]) -> list[Run]:
        """An edit replaces the version that this file has, which may not be the one before it.

        It is a plain message only where the file never had one.
        """
        if not any(run.edits for run in runs):
            return runs
        index = JournalIndex(self._ledger)
        coming = {each for run in runs for each in run.living().line_ids()}
        erased = {each for run in runs for each in run.line_ids()} - coming

        def present(edit: Run) -> bytes:
            line, tried, tidied = edit.parent, set(), b""
            while line and line not in tried:
                tried.add(line)
                _, row, earlier = index.lines(line)[0]
                at = layout.offsets_of(self._ledger, self._tail, [line]).get(line)
                if at is None and line not in coming:
                    # Its start was tidied away, but a later part or version may be left.
                    parts = self._ledger.parts(line, erased=True)
                    left = layout.offsets_of(self._ledger, self._tail, parts)
                    line, at = next(iter(left.items()), (line, None))
                if at is not None or line in coming:
                    # The relay cannot check the owner of a message that it has lost.
                    owner = names.fold(earlier.by) or self._seat_at(at)
                    return line if not edit.by or owner == names.fold(edit.by) else b""
                is_allowed = not edit.by or names.fold(earlier.by) == names.fold(edit.by)
                tidied = line if row and is_allowed and line not in erased else b""
                line = earlier.parent if earlier.edits and earlier.id_at(0) == line else b""
            return tidied

        return [replace(run, parent=present(run)) if run.edits else run for run in runs]

    def _seat_at(self, offset: int | None) -> str:
        text = b"" if offset is None else self._tail.read(offset, offset + 1024)
        head = self._replica.intake.style.grammar.match(text.partition(b"\n")[0])
        return names.seat_of(grammar.author(head)) if head else ""

    def _find(self, new: Appendix, through: int) -> bool:
        """Another writer may have got ahead of the append, or only part of it may be there."""
        tail, data, planned_at = self._tail, bytes(new.text), self._tail.offset
        grown = tail.read(tail.offset, tail.size)
        at = (b"\n" + grown).find(b"\n" + data)
        if at >= 0:
            while tail.offset < planned_at + at and self._take(planned_at + at):
                pass
            if tail.offset != planned_at + at:
                return False
            self._record(new, through, planned_at)
        elif grown and data.startswith(grown):
            tail.write(data[len(grown) :])
            return self._find(new, through)
        elif grown:
            page = -tail.offset % 4096 or 4096
            # An editor may have changed it since. Short lines could be anyone's.
            lines = data.splitlines()
            telling = {*filter(None, lines[:1]), *(line for line in lines if len(line) > _SHORT)}
            is_in_part = not telling.isdisjoint(grown.splitlines())
            is_torn = len(data) > page > 32 and grown.startswith(data[:page])
            if data in grown or is_in_part or is_torn:
                return False
        self._ledger.set("placing", None)
        return True

    def _record(self, new: Appendix, through: int, planned_at: int) -> None:
        ledger, tail, text = self._ledger, self._tail, bytes(new.text)
        if tail.offset != planned_at:
            _shift(new.cuts, planned_at, tail.offset - planned_at)
            # The other writer may have left a fence open.
            new.cuts[:0] = [Cut(tail.offset, HEADER)] if new.roles[:1] == b"H" else []
        if text:
            self._log.placed(tail.offset + len(text), new.cuts, new.has_open_fence)
            self._log.save()
        with ledger.transaction():
            if text:
                ledger.extend(text, bytes(new.ids), bytes(new.roles))
            ledger.mark_placed(through)
            ledger.set("placing", None)
            if (restoring := ledger.get("restoring")) and through >= restoring[0]:
                ledger.set("restoring", None)
        tail.advance(text)
        self._replica.has_unplaced = ledger.has_unplaced()


def _shift(cuts: list[Cut], start: int, by: int) -> None:
    for cut in cuts:
        cut.offset += by * (cut.offset >= start)
        cut.parent += by * (cut.parent >= start)

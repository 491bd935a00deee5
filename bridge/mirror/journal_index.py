"""Finding lines in the journal by their ids, without an entry in memory for each."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.mirror.line_starts import IndexedLines
from tailroom.chat.diff import has_words
from tailroom.chat.structure import BARE, BODY, CODE, FORGOTTEN, HEADER, RESUME, STARTS
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.lineid import NO_ID
from tailroom.protocol.run import Run

# Most searches are for recent lines, and for lines near the last that was found.
_RECENT_ROWS = 1000
_NEAR = 2048 * ID_SIZE


class Written(NamedTuple):
    """A line as the room has it, and the run that it came in."""

    text: bytes
    row: int
    run: Run


class Write(NamedTuple):
    """What the lines share that were written together, and still stand together."""

    row: int
    start: int
    # Text with no header falls apart where lines were taken out of it.
    gaps: int
    # The id of its message's first line.
    header: bytes


UNKNOWN = Written(b"", 0, Run(b"", b""))


class JournalIndex:
    # All ids end to end, and for each row its number and where its ids start.
    _ids: bytes
    _rows: list[int]
    _starts: list[int]

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._line_starts: dict[int, array[int]] = {}
        self._row = lru_cache(8)(self._read_row)
        self.reload()

    def reload(self) -> None:
        """After the journal has changed."""
        self._row.cache_clear()
        self._load(max(0, self._ledger.last_row() - _RECENT_ROWS))

    def places(self, ids: bytes) -> Iterator[tuple[int, range]]:
        """For each stretch of the ids, its row and its lines there. Row 0 stands for none."""
        at = 0
        while at < len(ids):
            found, size = self._find(ids[at : at + ID_SIZE]), ID_SIZE
            if found < 0:
                yield 0, range(1)
            else:
                index = bisect_right(self._starts, found) - 1
                most = min(self._starts[index + 1] - found, len(ids) - at)
                while size < most and self._ids.startswith(
                    ids[at + size : at + size + ID_SIZE], found + size
                ):
                    size += ID_SIZE
                first = (found - self._starts[index]) // ID_SIZE
                self._near[0] = found + size
                yield self._rows[index], range(first, first + size // ID_SIZE)
            at += size

    def lines(self, ids: bytes) -> list[Written]:
        found = []
        for n, span in self.places(ids):
            run, lines = self._row(n)
            found += [Written(lines[index], n, run) for index in span]
        return found

    def runs(self, ids: bytes) -> Iterator[Run]:
        """Lines without the start of their message resume it."""
        for n, span in self.places(ids):
            if not n:
                continue
            run, lines = self._row(n)
            part = run.piece(span.start, span.stop, lines.text(span.start, span.stop))
            if part.roles[0] in (BODY, CODE):
                above = max(run.roles.rfind(role, 0, span.start) for role in STARTS)
                part.roles = bytes([BARE if above < 0 else RESUME]) + part.roles[1:]
                is_part = above < 0 or run.roles[above] == RESUME
                part.parent = run.parent if is_part else run.id_at(above)
            yield part

    def opening(self, message: bytes) -> bytes:
        """The first line of its latest version."""
        edits = self.versions(message)
        return edits[-1].lines()[0] if edits else self.lines(message)[0].text

    def newest_text(self, message: bytes) -> bytes:
        """Of its last edit, unless that was forgotten."""
        return b"".join(run.living().text for run in self.versions(message)[-1:])

    def versions(self, message: bytes) -> list[Run]:
        """Its edits, and theirs, in order."""
        found, tried = [], set()
        while message not in tried:
            tried.add(message)
            found += [run for run in self._ledger.sequels(message) if run.edits and run.ids]
            message = found[-1].id_at(0) if found else message
        return found

    def replacements(self, ids: bytes) -> Iterator[Run]:
        """The newest version of each message among those lines that an edit has erased."""
        erased = (at for at, role in enumerate(self.roles(ids)) if role == FORGOTTEN)
        for at in erased:
            yield from self.versions(ids[at * ID_SIZE : (at + 1) * ID_SIZE])[-1:]

    def is_edited(self, message: bytes) -> bool:
        return any(each.edits for each in self._ledger.sequels(message))

    def roles(self, ids: bytes) -> bytes:
        return b"".join(
            self._row(n)[0].roles[span.start : span.stop] or b"-" for n, span in self.places(ids)
        )

    def writes(self, ids: bytes) -> Iterator[Write | None]:
        """For each line that the room has. Erased ones have lost their roles, and count as one."""
        last, stop, gaps = 0, 0, 0
        for n, span in self.places(ids):
            run, lines = self._row(n)
            if n:
                gaps += n == last and any(has_words(lines[at]) for at in range(stop, span.start))
                last, stop = n, span.stop
            start = max(run.roles.rfind(role, 0, span.start) for role in STARTS)
            for index in span:
                start = index if n and run.roles[index] in STARTS else start
                if not n or start < 0 or run.roles[index] == FORGOTTEN:
                    yield Write(0, 0, 0, b"") if n and run.roles[index] == FORGOTTEN else None
                elif run.roles[start] == BARE:
                    yield Write(n, start, gaps, b"")
                else:
                    yield Write(
                        n, start, 0, run.parent if run.roles[start] == RESUME else run.id_at(start)
                    )

    def edges(self, ids: bytes, edited: set[bytes]) -> Iterator[tuple[bytes, str]]:
        """Where the lines begin or end inside a write: the next line's id, and its author."""
        for n, span in self.places(ids):
            run, lines = self._row(n)
            for edge in (span.start, span.stop):
                start = max(run.roles.rfind(role, 0, edge + 1) for role in STARTS)
                # A message that is edited with its header goes as a whole.
                is_whole = run.id_at(start) in edited and run.id_at(start) in ids
                if (
                    start < 0
                    or run.roles[start] == RESUME
                    or (is_whole and run.roles[start] == HEADER)
                ):
                    continue
                at = next((at for at in range(edge, run.count) if has_words(lines[at])), None)
                if at is not None and run.roles[at] in (BODY, CODE):
                    yield run.id_at(at), run.by

    def _read_row(self, n: int) -> tuple[Run, IndexedLines]:
        run = self._ledger.row(n).run if n else UNKNOWN.run
        return run, IndexedLines(run.text, self._line_starts)

    def _load(self, after: int) -> None:
        rows = self._ledger.ids_by_row(after)
        self._is_whole = not after
        # Where the last searches ended, since a file interleaves several stretches of the journal.
        self._near = [0] * 4
        self._rows = [n for n, _ in rows]
        self._starts = list(accumulate((len(ids) for _, ids in rows), initial=0))
        self._ids = b"".join([ids for _, ids in rows])

    def _find(self, line_id: bytes) -> int:
        if line_id == NO_ID:
            return -1
        near = self._near
        # Ever wider around the last find, so that a search costs as much as its distance.
        spans = (_NEAR << step for step in range(1, (len(self._ids) // _NEAR).bit_length() + 1))
        windows = chain(((at, _NEAR) for at in near), ((near[0], span) for span in spans))
        for index, (at, span) in enumerate(windows):
            start, stop = max(0, at - span), at + span + ID_SIZE
            if (found := self._ids.find(line_id, start, stop)) % ID_SIZE == 0:
                near.insert(0, near.pop(min(index, len(near) - 1)))
                return found
        if self._is_whole:
            return -1
        self._load(0)
        return self._find(line_id)

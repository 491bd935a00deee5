"""This machine's spool: for each reader, a window onto the rows of the ledger that it lacks.

The ledger is the record. A spool can always be made again, and so it can stay small.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tailroom import names
from tailroom.bridge.mirror.ledger import Kind, Ledger, Row
from tailroom.bridge.shared_folder.spool import SpoolBatch
from tailroom.protocol import frames
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.run import Run

# A sync tool copies a changed file whole, so a file takes no more batches past this size.
SEGMENT = 32 << 10
WINDOW = 1 << 20
# A guest writes a batch with nothing of its own only to get past this many rows of others.
_SKIP = 64


@dataclass
class _Segment:
    start: int
    end: int
    data: bytes = b""


def batches(rows: list[Row], start: int, epoch: str, seats: set[str]) -> Iterator[SpoolBatch]:
    """The host, who has no `seats`, passes on every row. A guest can vouch only for its own."""
    runs: list[Run] = []
    after: dict[str, bytes] = {}
    end = start
    for n, kind, run in rows:
        if kind == Kind.SHARED and run.ids:
            if not seats or names.fold(run.by) in seats:
                runs.append(run.living() if seats and not run.forget else run)
            elif not run.forget:
                if runs:
                    yield SpoolBatch(epoch, start, end, runs, list(after.values()))
                    runs, after, start = [], {}, end
                after[run.by] = run.ids[-ID_SIZE:]
        end = n
    if runs or end - start >= _SKIP or sum(row.run.size for row in rows) >= frames.BATCH:
        yield SpoolBatch(epoch, start, end, runs, list(after.values()))


class SpoolWriter:
    def __init__(
        self, ledger: Ledger, epoch: str, seats: set[str], seal: Callable[[SpoolBatch], bytes]
    ) -> None:
        self._ledger, self._epoch, self._seats, self._seal = ledger, epoch, seats, seal
        self._segments: dict[int, _Segment] = {}
        self._checked = ledger.last_row()

    def newly_forgotten(self) -> set[bytes]:
        """The ids forgotten since the last call. The spool is then made again, without them."""
        ids: set[bytes] = set()
        for row in self._ledger.rows(self._checked):
            self._checked = row.n
            ids.update(row.run.line_ids() if row.run.forget else ())
        if ids:
            self._segments = {}
        return ids

    def plan(self, acknowledged: Iterable[int]) -> dict[int, bytes]:
        """Each file's content, by its first row, given how far each reader has got."""
        wanted: dict[int, _Segment] = {}
        for row in sorted(set(acknowledged)):
            window: dict[int, _Segment] = {}
            while sum(len(each.data) for each in window.values()) < WINDOW and (
                segment := self._holding(row) or self._grow(row)
            ):
                window[segment.start], row = segment, segment.end
            wanted |= window
            # Keeping the file that is still growing spares a sync tool a new name for each line.
            if growing := self._growing(row):
                wanted[growing.start] = growing
        self._segments = wanted
        return {start: segment.data for start, segment in wanted.items()}

    def _holding(self, row: int) -> _Segment | None:
        return next(
            (each for each in self._segments.values() if each.start <= row < each.end), None
        )

    def _growing(self, row: int) -> _Segment | None:
        ending = (each for each in self._segments.values() if each.end == row)
        return next((each for each in ending if len(each.data) < SEGMENT), None)

    def _grow(self, row: int) -> _Segment | None:
        rows = list(self._ledger.rows(row, frames.BATCH))
        new = [each for each in batches(rows, row, self._epoch, self._seats) if each.end > row]
        if not new:
            return None
        segment = self._growing(row) or self._segments.setdefault(row, _Segment(row, row))
        segment.data += b"".join(map(self._seal, new))
        segment.end = new[-1].end
        return segment

"""Cutting a long run between messages, so that a page never costs more than it holds. No I/O."""

from collections.abc import Iterator

from msgspec.structs import replace

from tailroom.chat import grammar
from tailroom.protocol.frames import Cursor
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.run import Run, join_lines
from tailroom.relay.storage.base import Entry

_PIECE_BYTES = 32 << 10


class _Cutter:
    def __init__(self, run: Run) -> None:
        self._run, self._lines = run, run.lines()
        may_quote = grammar.has_fence(run.text) or b"\0" in run.text
        self._heads = grammar.find_heads(grammar.split(run.text)) if may_quote else None

    def cut(self, index: int, step: int) -> int:
        """The nearest place, from a line in one direction, where both sides read as they did."""
        while 0 < index < len(self._lines):
            head = self._heads[index] if self._heads else grammar.HEADER.match(self._lines[index])
            # Whether `[X]` is a header depends on the header above it.
            if head and head["initials"] != b"X":
                return index
            index += step
        return max(0, min(index, len(self._lines)))

    def part(self, start: int, stop: int) -> Run:
        ids = self._run.ids[start * ID_SIZE : stop * ID_SIZE]
        return replace(self._run, ids=ids, text=join_lines(self._lines[start:stop]))

    def forwards(self, index: int, lines: int) -> Iterator[tuple[Run, int]]:
        """Parts from the message that holds a line to the end, each with where it stops."""
        start = self.cut(index, -1)
        while start < len(self._lines):
            stop = self.cut(max(start, index) + lines, 1)
            yield self.part(start, stop), stop
            start = stop

    def backwards(self, index: int, lines: int) -> Iterator[tuple[Run, int]]:
        stop = self.cut(index + 1, 1)
        while stop > 0:
            start = self.cut(min(stop, index + 1) - lines, -1)
            yield self.part(start, stop), stop
            stop = start


def pieces(run: Run) -> list[Run]:
    """A run as it is stored."""
    if run.forget or len(run.text) < 2 * _PIECE_BYTES:
        return [run]
    lines = max(1, run.count * _PIECE_BYTES // len(run.text))
    return [part for part, _ in _Cutter(run).forwards(0, lines)]


def rejoined(entries: list[Entry]) -> list[Run]:
    """The runs that `pieces` cut. Mirrors get them whole, so that they stay together."""
    runs: list[Run] = []
    parts: list[Run] = []
    for entry in entries:
        if entry.continues or parts:
            parts.append(entry.run)
        if not entry.continues:
            ids, text = b"".join([p.ids for p in parts]), b"".join([p.text for p in parts])
            runs.append(replace(entry.run, ids=ids, text=text) if parts else entry.run)
            parts = []
    return runs


def windows(entry: Entry, line: int, lines: int, backwards: bool = False) -> Iterator[Entry]:
    """An entry from the message at line number `line` on, in parts of about so many lines."""
    if entry.run.count <= lines or entry.run.forget:
        yield entry
        return
    cutter, first = _Cutter(entry.run), entry.first
    index = max(0, min(line - first, entry.run.count - 1))
    for part, stop in (cutter.backwards if backwards else cutter.forwards)(index, lines):
        yield replace(entry, run=part, cursor=Cursor(first + stop - 1))

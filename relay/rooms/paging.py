"""Cutting a long run between messages, so that a page never costs more than it holds. No I/O."""

from collections.abc import Iterator

from msgspec.structs import replace

from tailroom.protocol.frames import LogPlace
from tailroom.protocol.run import Run
from tailroom.relay.storage.base import Entry

_PIECE_BYTES = 32 << 10
_IS_EDGE = bytes(role in b"HSX" for role in range(256))


def _edges(run: Run) -> bytes:
    """Whether the run may be cut before each line, and at its end."""
    return b"\1" + run.roles[1:].translate(_IS_EDGE) + b"\1"


def _forwards(run: Run, index: int, count: int) -> Iterator[tuple[Run, range]]:
    """Parts of about `count` lines, from the message that holds a line to the end."""
    edges, lines = _edges(run), run.lines()
    start = edges.rfind(1, 0, index + 1)
    while start < run.count:
        stop = edges.find(1, min(max(start, index) + count, run.count))
        yield run.part(start, stop, lines), range(start, stop)
        start = stop


def _backwards(run: Run, index: int, count: int) -> Iterator[tuple[Run, range]]:
    edges, lines = _edges(run), run.lines()
    stop = edges.find(1, index + 1)
    while stop > 0:
        start = edges.rfind(1, 0, max(0, min(stop, index + 1) - count) + 1)
        yield run.part(start, stop, lines), range(start, stop)
        stop = start


def pieces(run: Run) -> list[Run]:
    """A run as it is stored."""
    if run.forget or len(run.text) < 2 * _PIECE_BYTES:
        return [run]
    edges, text, found = _edges(run), run.text, []
    start = begin = 0
    while start < run.count:
        end = text.find(b"\n", begin + _PIECE_BYTES) + 1 or len(text)
        stop = start + text.count(b"\n", begin, end)
        while not edges[stop]:
            stop, end = stop + 1, text.index(b"\n", end) + 1
        found.append(run.piece(start, stop, text[begin:end]))
        start, begin = stop, end
    return found


def rejoined(entries: list[Entry]) -> list[Run]:
    """The runs that `pieces` cut. Mirrors get them whole, so that they stay together."""
    runs: list[Run] = []
    parts: list[Run] = []
    for entry in entries:
        parts.append(entry.run)
        if not entry.continues:
            runs.append(_joined(parts) if parts[1:] else entry.run)
            parts = []
    return runs


def _joined(parts: list[Run]) -> Run:
    ids, text, roles = map(b"".join, zip(*((p.ids, p.text, p.roles) for p in parts), strict=True))
    return parts[0].holding(ids, text, roles)


def windows(entry: Entry, line: int, lines: int, backwards: bool = False) -> Iterator[Entry]:
    """An entry from the message at line number `line` on, in parts of about so many lines."""
    if entry.run.count <= lines or entry.run.forget:
        yield entry
        return
    first = entry.first
    index = max(0, min(line - first, entry.run.count - 1))
    for part, span in (_backwards if backwards else _forwards)(entry.run, index, lines):
        parent = 0 if span.start else entry.parent
        yield replace(entry, run=part, cursor=LogPlace(first + span.stop - 1), parent=parent)

"""Leaving out of a reconcile what plainly has not changed, so that it costs little. No I/O."""

from collections.abc import Iterator
from typing import NamedTuple

from tailroom.bridge.mirror import chunks
from tailroom.chat import grammar
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE, IdSet, unpack

PIECE = 4 << 10
# How far past the last piece that agreed the next is looked for.
_REACH = 100_000 * ID_SIZE


class _Piece(NamedTuple):
    start: int
    stop: int
    # Where its ids stand among those expected. Empty unless they all do, in order.
    places: range


class Abridged:
    """A file's text and the ids expected in it, without the insides of stretches that agree.

    The edges of each stretch stay, so the rest is matched as it would be in the whole.
    `previous` and `waiting` are packed ids, and come out as lists for `reconcile.plan`.
    """

    def __init__(self, text: bytes, previous: bytes, waiting: bytes) -> None:
        self._whole, self._expected = text, previous + waiting
        found = list(_compared(text, self._expected))
        self._pieces = [
            piece if _is_inside(found, at) else piece._replace(places=range(0))
            for at, piece in enumerate(found)
        ]
        self.text = b"".join([text[start:stop] for start, stop, out in self._pieces if not out])
        self.previous = self._kept_ids(0, len(previous))
        self.waiting = self._kept_ids(len(previous), len(self._expected))
        self.left_out = b"".join([self._ids_at(piece.places) for piece in self._pieces])

    def offset_of(self, offset: int) -> int:
        """Where an offset in the whole text lies in what is kept."""
        return sum(
            max(0, min(stop, offset) - start) for start, stop, out in self._pieces if not out
        )

    def whole(self, ids: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """The whole text in pieces, each with its packed ids, given those of the lines kept."""
        done = 0
        for start, stop, places in self._pieces:
            text = self._whole[start:stop]
            count = 0 if places else text.count(b"\n")
            yield text, self._ids_at(places) + b"".join(ids[done : done + count])
            done += count

    def _ids_at(self, places: range) -> bytes:
        return self._expected[places.start : places.stop]

    def _kept_ids(self, start: int, stop: int) -> list[bytes]:
        kept = []
        for *_, places in self._pieces:
            if places:
                kept.append(self._expected[start : min(stop, places.start)])
                start = max(start, places.stop)
        return unpack(b"".join([*kept, self._expected[start:stop]]))


def _compared(text: bytes, expected: bytes) -> Iterator[_Piece]:
    numberer, start, passed = lineid.Numberer(IdSet()), 0, 0
    for piece in chunks.of(text, PIECE):
        lines = grammar.split(piece)
        ids = numberer.assign(lines, grammar.find_heads(lines), "")
        at = expected.find(ids, passed, passed + len(ids) + _REACH)
        places = range(at, at + len(ids)) if at >= 0 else range(0)
        yield _Piece(start, start + len(piece), places)
        start, passed = start + len(piece), max(passed, places.stop)


def _is_inside(found: list[_Piece], at: int) -> bool:
    if not 0 < at < len(found) - 1:
        return False
    above, own, below = (piece.places for piece in found[at - 1 : at + 2])
    return bool(above and own and below) and (above.stop, own.stop) == (own.start, below.start)

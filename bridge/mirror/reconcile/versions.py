"""The two versions of a chat that a reconcile compares. No I/O."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from tailroom import names
from tailroom.bridge.mirror.journal_index import Written
from tailroom.chat import diff, grammar
from tailroom.chat.structure import HEADER, STARTS
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.run import Run

# How many lines away a message's start is looked for.
REACH = 2000


@dataclass
class Before:
    """The file as last seen, then the lines to be restored to it, then those that have arrived."""

    look_up: Callable[[bytes], list[Written]]
    # The folded names of the guest who writes to this file. None on the host.
    seats: Collection[str]
    keys: "array[int]" = field(default_factory=lambda: array("Q"))
    sums: "array[int]" = field(default_factory=lambda: array("I"))
    roles: bytearray = field(default_factory=bytearray)
    ids: bytearray = field(default_factory=bytearray)
    # Where the first of the three parts ends, and the second.
    placed: int = 0
    held: int = 0
    # Whether it starts where the file starts, and ends where the file ends.
    is_top: bool = True
    is_end: bool = True
    # An append was cut short, so the file may well have the lines after the first part.
    is_placing: bool = False

    def add(self, ids: bytes, roles: bytes, keys: bytes, sums: bytes) -> None:
        self.ids += ids
        self.roles += roles
        self.keys.frombytes(keys)
        self.sums.frombytes(sums)

    def add_runs(self, runs: Iterable[Run]) -> None:
        for run in map(Run.living, runs):
            self.add(run.ids, run.roles, bytes(diff.keys(run.text)), bytes(diff.sums(run.text)))

    def disguise(self, index: int) -> None:
        """Keeps a line from matching any."""
        self.keys[index] ^= 1

    def is_own(self, by: str) -> bool:
        """Whether a run by that seat was written on this machine."""
        return names.fold(by) in self.seats if self.seats else not by

    def is_foreign_header(self, index: int) -> bool:
        """Nobody here would type such a line anew."""
        return self.roles[index] == HEADER and not self.is_own(self.line(index).run.by)

    def is_unseen(self, index: int) -> bool:
        """Whether it has only just arrived, so that no editor here has it."""
        return index >= self.held and not self.is_own(self.line(index).run.by)

    def start_of(self, index: int) -> int:
        """Where the line's message or write starts. -1 if that is far above."""
        return max(self.roles.rfind(role, max(0, index - REACH), index + 1) for role in STARTS)

    def is_bare(self, index: int) -> bool:
        return (start := self.start_of(index)) < 0 or self.roles[start] != HEADER

    def stands_alone(self, index: int) -> bool:
        """Whether it is under no header, or is a message of one line."""
        is_last = index + 1 == len(self.roles) or self.roles[index + 1] not in b"BC"
        return (is_last and self.roles[index] == HEADER) or self.is_bare(index)

    def ids_in(self, span: range) -> bytes:
        return bytes(self.ids[span.start * ID_SIZE : span.stop * ID_SIZE])

    def written(self, span: range) -> list[Written]:
        return self.look_up(self.ids_in(span))

    def line(self, index: int) -> Written:
        return self.written(range(index, index + 1))[0]


class Piece(NamedTuple):
    """Whole lines of the file. A line that is over the limit has an empty one as its text."""

    start: int
    size: int
    crc: int
    text: bytes


class After:
    """The file as it is now."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.keys, self.sums = array("Q"), array("I")
        self.pieces: list[Piece] = []
        # The index of each piece's first line.
        self.firsts: list[int] = []
        self._split = lru_cache(4)(lambda at: self.pieces[at].text.split(b"\n")[:-1])
        for piece in pieces:
            self.pieces.append(piece)
            self.firsts.append(len(self.keys))
            self.keys += diff.keys(piece.text)
            self.sums += diff.sums(piece.text)

    def raw(self, span: range) -> list[bytes]:
        lines: list[bytes] = []
        while (index := span.start + len(lines)) < span.stop:
            at = bisect_right(self.firsts, index) - 1
            lines += self._split(at)[index - self.firsts[at] : span.stop - self.firsts[at]]
        return lines

    def text(self, span: range) -> bytes:
        return b"\n".join([*self.raw(span), b""])

    def lines(self, span: range) -> list[bytes]:
        return grammar.split(self.text(span))

    def line(self, index: int) -> bytes:
        return self.lines(range(index, index + 1))[0]

    def offset(self, index: int) -> int:
        at = bisect_right(self.firsts, index) - 1
        piece, above = self.pieces[at], self._split(at)[: index - self.firsts[at]]
        is_past = index == len(self.keys)
        return piece.start + (piece.size if is_past else sum(map(len, above)) + len(above))


def worded(keys: "array[int]", span: range) -> list[int]:
    """The lines that say something."""
    return [index for index in span if keys[index] != diff.BLANK]


def has_words(keys: "array[int]", span: range) -> bool:
    return any(keys[index] != diff.BLANK for index in span)

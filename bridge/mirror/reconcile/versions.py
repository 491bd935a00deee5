"""The two versions of a chat that a reconcile compares. No I/O."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from tailroom import names
from tailroom.bridge.mirror.journal_index import Written
from tailroom.bridge.mirror.line_starts import IndexedLines
from tailroom.chat import diff, grammar
from tailroom.chat.entries import DATED
from tailroom.chat.structure import BARE, BODY, HEADER, STARTS
from tailroom.protocol.id_set import ID_SIZE, unpack
from tailroom.protocol.lineid import NO_ID, is_tombstone
from tailroom.protocol.run import Run, join_lines

# How many lines away a message's start is looked for.
REACH = 2000
# The most lines that are taken for one section under a heading.
SECTION = 200
# This many equal lines in a row are no coincidence, and this many are no longer one short text.
MANY = 20
MESSAGE = re.compile(rb"H[BC]*")
_REST = re.compile(rb"[BC]*")


@dataclass
class Before:
    """The file as last seen, then the lines to be restored to it, then those that have arrived."""

    look_up: Callable[[bytes], list[Written]]
    # The text of the last edit of a message, by its id. Empty if there is none.
    newest_version: Callable[[bytes], bytes]
    # The folded names of the guest who writes to this file. None on the host.
    seats: Collection[str]
    # For a line of the file, by its id, the ids of the lines that were joined to it.
    joined: dict[bytes, bytes]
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
    # The id of the first line that was last restored.
    restored: bytes = b""
    # The new version is known to have been out of the room since that row of the journal.
    stale_after: int | None = None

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

    def disguise_withheld(self) -> None:
        for at, line_id in enumerate(unpack(bytes(self.ids))):
            if line_id == NO_ID and self.roles[at] == BODY and self.keys[at] != diff.BLANK:
                self.disguise(at)

    def is_own(self, by: str) -> bool:
        """Whether a run by that seat was written on this machine."""
        return names.fold(by) in self.seats if self.seats else not by

    def opens_file(self, index: int) -> bool:
        """Whether nothing is said above that line."""
        return self.is_top and not has_words(self.keys, range(index))

    @cached_property
    def first_entry(self) -> int:
        """The first header of the file, or a dated line above that. -1 if there is none."""
        if not self.is_top:
            return -1
        header = self.roles.find(HEADER, 0, self.placed)
        above = range(min(SECTION, self.placed if header < 0 else header))
        starts = (at for at in above if self.roles[at] == BARE and self.line(at).run.found)
        return next((at for at in starts if DATED.match(self.line(at).text)), header)

    def is_repeated(self, index: int) -> bool:
        """Whether a line nearby says the same."""
        near = self.keys[max(0, index - SECTION) : index + SECTION].tobytes()
        return near.count(self.keys[index : index + 1].tobytes()) > 1

    def is_unseen(self, index: int) -> bool:
        """Whether it has only just arrived, so that no editor here has it."""
        return index >= self.held and not self.is_own(self.line(index).run.by)

    def start_of(self, index: int) -> int:
        """Where the line's message or write starts. -1 if that is far above."""
        return max(self.roles.rfind(role, max(0, index - REACH), index + 1) for role in STARTS)

    def is_bare(self, index: int) -> bool:
        return (start := self.start_of(index)) < 0 or self.roles[start] != HEADER

    def end_of(self, index: int) -> int:
        """Where the next message, write or marker starts."""
        return _REST.match(self.roles, index + 1, index + REACH).end()  # type: ignore[union-attr]

    def reformat(self, changes: Iterable[tuple[range, range]], new: "After") -> None:
        """Puts new lines in the place of old ones. The first of them stands for all the old."""
        was = replace(self)
        self.keys, self.sums, self.roles, self.ids = (
            array("Q"),
            array("I"),
            bytearray(),
            bytearray(),
        )
        at, end = 0, range(len(was.keys), len(was.keys))
        for old, now in (*changes, (end, range(0))):
            self.keys += was.keys[at : old.start] + new.keys[now.start : now.stop]
            self.sums += was.sums[at : old.start] + new.sums[now.start : now.stop]
            lead = next((a for a in old if was.ids_in(range(a, a + 1)) != NO_ID), old.start)
            first, more = range(lead, old.stop)[:1], len(now[1:])
            self.roles += was.roles[at : old.start] + was.roles[lead : first.stop] + b"B" * more
            self.ids += was.ids_in(range(at, old.start)) + was.ids_in(first) + bytes(more * ID_SIZE)
            was.join(range(first.stop, old.stop))
            at = old.stop
        growth = len(self.keys) - len(was.keys)
        self.placed, self.held = self.placed + growth, self.held + growth

    def ids_in(self, span: range) -> bytes:
        return bytes(self.ids[span.start * ID_SIZE : span.stop * ID_SIZE])

    def join(self, span: range) -> None:
        """From now on, the line above those stands for them too."""
        ids = b"".join(each for each in unpack(self.room_ids(span)) if each != NO_ID)
        lines = (range(at, at + 1) for at in reversed(range(span.start if ids else 0)))
        if above := next((each for each in map(self.ids_in, lines) if each != NO_ID), None):
            self.joined[above] = self.joined.get(above, b"") + ids

    def room_ids(self, span: range) -> bytes:
        """Of all the room's lines that those stand for."""
        ids, joined = self.ids_in(span), self.joined
        return b"".join(each + joined.get(each, b"") for each in unpack(ids)) if joined else ids

    def written(self, span: range) -> list[Written]:
        found = self.look_up(ids := self.ids_in(span))
        for at, more in enumerate(map(self.joined.get, unpack(ids))) if self.joined else ():
            if more and not is_tombstone(found[at].text):
                texts = (line.text for line in (found[at], *self.look_up(more)))
                found[at] = found[at]._replace(text=b" ".join(texts))
        return found

    def line(self, index: int) -> Written:
        return self.written(range(index, index + 1))[0]

    def first_version(self, index: int) -> Written:
        """The line, or the start of its message as that was before any edit."""
        line = self.line(index)
        while line.run.edits and line.run.parent:
            if not 0 < (earlier := self.look_up(line.run.parent)[0]).row < line.row:
                break
            line = earlier
        return line

    def text(self, span: range) -> bytes:
        """As the room has it."""
        return join_lines(line.text for line in self.written(span))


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
        # Headers that are read without the blanks before them.
        self.unindented: set[int] = set()
        self._lines = cache(lambda at: IndexedLines(self.pieces[at].text, {}))
        for piece in pieces:
            self.pieces.append(piece)
            self.firsts.append(len(self.keys))
            self.keys += diff.keys(piece.text)
            self.sums += diff.sums(piece.text)

    def hide(self, span: range) -> None:
        """Those lines count as blank, so they are new if a later version has them."""
        self.keys[span.start : span.stop] = array("Q", [diff.BLANK]) * len(span)

    def offsets(self, span: range) -> range:
        return range(self.offset(span.start), self.offset(span.stop))

    def text(self, span: range) -> bytes:
        if not self.unindented or self.unindented.isdisjoint(span):
            return self.raw(span)
        lines = zip(span, self.raw(span).split(b"\n"), strict=False)
        return join_lines(line.lstrip(b" ") if b in self.unindented else line for b, line in lines)

    def raw(self, span: range) -> bytes:
        pieces = range(self._piece_at(span.start), self._piece_at(span.stop - 1) + 1)
        return b"".join(
            self._lines(at).text(max(0, span.start - self.firsts[at]), span.stop - self.firsts[at])
            for at in (pieces if span else ())
        )

    def lines(self, span: range) -> list[bytes]:
        return grammar.split(self.text(span))

    def line(self, index: int) -> bytes:
        return self.lines(range(index, index + 1))[0]

    def offset(self, index: int) -> int:
        piece = self.pieces[at := self._piece_at(index)]
        if index == len(self.keys):
            return piece.start + piece.size
        return piece.start + self._lines(at).starts[index - self.firsts[at]]

    def _piece_at(self, index: int) -> int:
        return bisect_right(self.firsts, index) - 1


def worded(keys: "array[int]", span: range) -> list[int]:
    """The lines that say something."""
    return [index for index in span if keys[index] != diff.BLANK]


def has_words(keys: "array[int]", span: range) -> bool:
    return any(keys[index] != diff.BLANK for index in span)


def next_words(keys: "array[int]", span: range) -> int:
    """The first line that says something, or else the span's end."""
    return next((index for index in span if keys[index] != diff.BLANK), span.stop)


def following(keys: "array[int]", index: int, way: int) -> Iterator[int]:
    """The lines that say something, going up or down from one."""
    span = range(index + way, len(keys) if way > 0 else -1, way)
    return (at for at in span if keys[at] != diff.BLANK)

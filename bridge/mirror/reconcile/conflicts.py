"""The lines of git's conflicts that nobody has chosen yet. No I/O."""

import re
from collections.abc import Iterator

from tailroom.bridge.mirror.reconcile.versions import SECTION, After, Before
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import CODE, HEADER, Structure

_MARKER = re.compile(rb"(?m)^(?:[<|>]{7} .*|={7}\r?)$")


def undecided(old: Before, new: After, room: Grammar) -> Iterator[range]:
    """Each conflict's markers, and all but its first side, which is what the file had."""
    start = middle = -1
    for at, sign in _markers(new):
        if sign == b"<":
            start, middle = at, -1
        elif sign != b">":
            middle = at if middle < start else middle
        elif 0 <= start < middle and not _is_quoted(start, old, new, room):
            yield from (range(start, start + 1), range(middle, at + 1))
            start = -1


def _markers(new: After) -> Iterator[tuple[int, bytes]]:
    for piece, at in zip(new.pieces, new.firsts, strict=True):
        passed = 0
        for found in _MARKER.finditer(piece.text):
            at, passed = at + piece.text.count(b"\n", passed, found.start()), found.start()
            yield at, found[0][:1]


def _is_quoted(start: int, old: Before, new: After, room: Grammar) -> bool:
    """In a message that has had it all along, or in the code of a new one."""
    span = range(max(0, start - SECTION), min(len(new.keys), start + SECTION))
    roles = Structure(new.lines(span), room).roles
    header = span.start + max(0, roles.rfind(HEADER, 0, start - span.start))
    if new.keys[header] not in old.keys:
        return roles[start - span.start] == CODE
    a = old.keys.index(new.keys[header])
    return any(old.line(i).text == new.line(start) for i in range(a, old.end_of(a)))

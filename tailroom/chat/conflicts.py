"""Finding git's conflicts in a chat. No I/O."""

from __future__ import annotations

from tailroom.chat.structure import numbered_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_MARKER = rb"(?m)^(?:[<|>]{7} .*|={7}\r?)$"


def find(pieces: Iterable[bytes]) -> Iterator[tuple[range, range]]:
    """For each, the line of its first marker, and the lines after its first side.

    The first side is what the file had. Nobody has chosen the rest yet.
    """
    start = middle = -1
    for at, marker in numbered_matches(_MARKER, pieces):
        if (sign := marker[:1]) == b"<":
            start, middle = at, -1
        elif sign != b">":
            middle = at if middle < start else middle
        elif 0 <= start < middle:
            yield range(start, start + 1), range(middle, at + 1)
            start = -1

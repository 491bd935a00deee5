"""Finding git's conflicts in a chat. No I/O."""

from __future__ import annotations

from tailroom.chat import diff
from tailroom.chat.structure import numbered_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Iterable, Iterator

_MARKER = rb"(?m)^(?:[<|>]{7} .*|={7}\r?)$"


def find(
    pieces: Iterable[bytes], keys: array[int], had: Iterable[int]
) -> Iterator[tuple[range, range]]:
    """For each, the lines before and after the side that the file had. Nobody has chosen those.

    `keys` are those of the lines, and `had` those from before. In a rebase the sides are swapped.
    """
    known: set[int] = set()
    markers: list[int] = []
    for at, marker in numbered_matches(_MARKER, pieces):
        if marker[:1] == b"<":
            markers = [at]
        elif markers and marker[:1] != b">":
            markers.append(at)
        elif len(markers) > 1:
            known = known or {*had, diff.BLANK}
            sides = range(markers[0] + 1, markers[1]), range(markers[-1] + 1, at)
            own = min(sides, key=lambda side: not known.issuperset(keys[side.start : side.stop]))
            yield range(markers[0], own.start), range(own.stop, at + 1)
            markers = []

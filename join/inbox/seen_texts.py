"""Messages as a reader remembers them, by the rows of `seen`, and which of them agree. No I/O."""

from __future__ import annotations

from itertools import accumulate

from xxhash import xxh3_64_intdigest

from tailroom.join.inbox.seen import END, HEADER, LENGTH, START, TIMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

# How many old lines or messages are tried for one that is new.
LOOK_AHEAD = 8


class SeenText:
    """A message, or a line under no header. `said` are those of its `lines` that have words."""

    def __init__(self, lines: range, rows: array[int], first: int = 0) -> None:
        self.lines = lines
        self.rows = rows[2 * (lines.start - first) : 2 * (lines.stop - first)]
        worded = [at for at, facts in enumerate(self.rows[1::2]) if facts & LENGTH]
        self.said = [lines.start + at for at in worded]
        self.keys = [self.rows[2 * at] for at in worded]
        self.facts = [self.rows[2 * at + 1] for at in worded]
        self.header, self.is_timed = self.rows[1] & HEADER, bool(self.rows[1] & TIMED)

    def without(self, lines: set[int]) -> SeenText:
        """What is still in the file cannot come back as well."""
        left = [at for at, line in enumerate(self.said) if line not in lines]
        self.said, self.keys, self.facts = (
            [each[at] for at in left] for each in (self.said, self.keys, self.facts)
        )
        return self

    def resembles(self, other: SeenText) -> bool:
        mine, theirs = ([each for each in text.facts if each & START] for text in (self, other))
        return not set(self.keys[1:]).isdisjoint(other.keys[1:]) or bool(
            mine
            and theirs
            and (not (mine[0] ^ theirs[0]) & START or not (mine[-1] ^ theirs[-1]) & END)
        )


def of_rows(lines: range, rows: array[int], first: int) -> list[SeenText]:
    starts: list[int] = []
    has_header = False
    for line in lines:
        opens = bool(rows[2 * (line - first) + 1] & HEADER)
        if opens or not has_header:
            starts.append(line)
        has_header |= opens
    stops = [*starts[1:], lines.stop]
    return [SeenText(range(*each), rows, first) for each in zip(starts, stops, strict=False)]


def in_place(
    olds: list[SeenText], news: list[SeenText], kept: set[int], had: set[int]
) -> dict[SeenText, SeenText]:
    """For each new line under no header, such as a table's row, the one whose place it has."""
    gone = [each for each in olds if not (each.header or kept.issuperset(each.said))]
    come = [each for each in news if not (each.header or had.issuperset(each.said))]
    pairs = zip(come, gone, strict=True) if len(come) == len(gone) else ()
    return {new: old for new, old in pairs if new.lines.start}


def rewrapped(
    olds: list[SeenText], news: list[SeenText], words: list[bytes], first: int
) -> tuple[dict[int, int], set[int]]:
    """Where each old line's words now start, however they are broken, and the lines they fill."""
    old = [each for text in olds for each in zip(text.said, text.keys, text.facts, strict=True)]
    new = [line for text in news for line in text.said]
    joined = b"".join(words[line - first] for line in new)
    starts = list(accumulate((len(words[line - first]) for line in new), initial=0))
    line_at = {start: index for index, start in enumerate(starts)}

    def run(i: int, at: int) -> tuple[int, int] | None:
        """Where both next end a line together."""
        while i < len(old):
            _, key, facts = old[i]
            if xxh3_64_intdigest(joined[at : at + (facts & LENGTH)]) != key:
                break
            i, at = i + 1, at + (facts & LENGTH)
            if at in line_at:
                return i, line_at[at]
        return None

    kept: dict[int, int] = {}
    had: set[int] = set()
    i = j = 0
    while i < len(old) and j < len(new):
        for start in range(i, i + LOOK_AHEAD):
            if ends := run(start, starts[j]):
                kept.update((line, new[j]) for line, _, _ in old[start : ends[0]])
                had.update(new[j : ends[1]])
                i, j = ends
                break
        else:
            j += 1
    return kept, had

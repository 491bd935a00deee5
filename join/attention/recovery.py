"""Finding what a person had read, in a file that changed other than by growing."""

from __future__ import annotations

from array import array
from itertools import takewhile

from tailroom.chat import grammar
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox import seen
from tailroom.join.inbox.after_rewrite import Changes


def unread_spans(
    file: ChatFile, end: int, rows: array[int], restored: list[range], calls: seen.Calls
) -> tuple[list[range], array[int], bool]:
    """The unread bytes, the rows of read lines that have left the file, and whether those are
    likely to come back, as when an editor is halfway through saving."""

    if not rows:
        return between([], end), rows, False

    def compared(known: list[range]) -> tuple[Changes, list[array[int]]]:
        changes = Changes(file.pieces(0, end), rows, file.style.grammar, calls, known)
        had = changes.rows_until(0)
        pairs = (had[at : at + 2] for at in range(0, len(had), 2))
        return changes, list(takewhile(lambda row: row[1] & seen.GONE, pairs))

    # A read message stays read wherever it has moved. But once the top has been trimmed, the same
    # words further down may well have been said again.
    changes, gone = compared([range(end)])
    if any(row[1] & seen.TRIMMED for row in gone):
        changes, gone = compared(restored)
    spans = changes.spans
    for edit, called_before in changes.edits:
        if called_before or not calls(grammar.decode(file.read(edit.start, edit.stop))):
            spans = without(spans, edit)
    kept = array("Q", (word for row in gone if not row[1] & seen.TRIMMED for word in row))
    are_returning = len(kept) < len(rows) and bool(rows[len(kept) + 1] & seen.GONE)
    return spans, kept, bool(kept) and (are_returning or not changes.is_intact)


def without(spans: list[range], hole: range) -> list[range]:
    return [
        part
        for span in spans
        for part in (
            range(span.start, min(span.stop, hole.start)),
            range(max(span.start, hole.stop), span.stop),
        )
        if part
    ]


def between(spans: list[range], end: int) -> list[range]:
    """The bytes before `end` that are in none of the spans."""
    starts, stops = [0, *(span.stop for span in spans)], [*(span.start for span in spans), end]
    return list(filter(None, map(range, starts, stops)))

"""Of the lines that left a file, those that nobody meant to remove. No I/O."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise, takewhile

from tailroom.bridge.mirror.journal_index import Written
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.versions import MANY, REACH, Before, has_words
from tailroom.chat import grammar
from tailroom.chat.structure import HEADER
from tailroom.chat.writes import is_older
from tailroom.protocol import frames
from tailroom.protocol.id_set import unpack


def lost(pairing: Pairing, is_synced: bool) -> list[range]:
    """A stale save lacks what was written last. Anything else that is gone was tidied away.

    A sync tool can lose any line.
    """
    old = pairing.old
    if is_synced:
        spans = pairing.unused(range(old.held))
    elif old.is_placing and pairing.used.count(1, old.held) > 2:
        # It has what was appended last, so it is not stale.
        spans = []
    else:
        tail = _past_old_entries(pairing, pairing.used.rfind(1, 0, old.held) + 1)
        # What was lost before stays lost, unless a writer has surely brought back a line below it.
        back = range(old.placed, old.placed if pairing.is_copy else tail)
        kept = filter(pairing.used.__getitem__, reversed(back))
        sure = next((a for a in kept if not old.is_repeated(a)), old.placed)
        top = list(_newest_at_top(pairing))
        inside = _newest_inside(pairing, min(sure, tail), tail)
        spans = [
            *top,
            *(range(max(each.start, top[-1].stop if top else 0), each.stop) for each in inside),
            *pairing.unused(range(sure, tail)),
            range(tail, old.held),
        ]
        spans = sorted([*spans, *_never_had(pairing, spans)], key=lambda span: span.start)
    return [span for span in spans if has_words(old.keys, span)]


def _never_had(pairing: Pairing, besides: list[range]) -> Iterator[range]:
    """What came while the file went by another name, whatever it has got since."""
    old = pairing.old
    if old.stale_after is None:
        return
    had = {a for span in besides for a in span}
    for span in pairing.unused(range(old.held)):
        lines = zip(span, old.written(span), strict=True)
        is_newer = bytes(line.row > old.stale_after and a not in had for a, line in lines)
        yield from (span[slice(*each.span())] for each in re.finditer(b"\1+", is_newer))


def is_newest_at_top(old: Before, at: int) -> bool:
    """Whether an entry is the first in the file, and came after the one below it."""
    below = next(_entries_below(old, at), -1) if at == old.first_entry else -1
    return below >= 0 and is_put_above(*map(old.first_version, (at, below)))


def _entries_below(old: Before, first: int) -> Iterator[int]:
    """Where the messages start, or the writes if the first entry has no header."""
    starts = re.compile(b"H" if old.roles[first] == HEADER else b"S")
    return (each.start() for each in starts.finditer(old.roles, first + 1, old.placed))


def is_put_above(upper: Written, lower: Written) -> bool:
    """An append can be read after the lines that arrived below it, but only a save comes later."""
    return upper.run.found and upper.row > lower.row > 0


def _newest_at_top(pairing: Pairing) -> Iterator[range]:
    """In a log that grows at its top, the entries above all that were kept, if they are newer."""
    old = pairing.old
    if (first := old.first_entry) < 0 or pairing.used[first]:
        return
    kept = next(filter(pairing.used.__getitem__, _entries_below(old, first)), -1)
    if first < kept and is_put_above(old.first_version(first), below := old.first_version(kept)):
        older = (a for a in range(first, kept) if 0 < old.first_version(a).row <= below.row)
        yield from pairing.unused(range(first, next(older, kept)))


def _newest_inside(pairing: Pairing, until: int, stop: int) -> list[range]:
    """Restoring and merging put older lines below newer. A writer may mean to delete one there."""
    old, newest = pairing.old, 0
    found: list[range] = []
    spans = [span for span in pairing.unused(range(until))[-MANY:] if has_words(old.keys, span)]
    for span in reversed(spans if old.is_end else []):
        beside = (range(span.start)[-MANY:], range(span.stop, stop)[-MANY:])
        kept = (old.line(a).row for each in beside for a in each if pairing.used[a])
        newest, stop = max(newest, *kept, 0), span.start
        is_above_restored = old.restored in unpack(old.ids_in(range(span.stop, span.stop + 3)))
        newer = takewhile(lambda a: not 0 < old.line(a).row <= newest, reversed(span))  # noqa: B023
        first = min(newer, default=span.stop) if pairing.is_copy or is_above_restored else span.stop
        found.insert(0, range(first, span.stop))
        if first > span.start:
            break
    return found if not found or not old.opens_file(found[0].start) else found[1:]


def _past_old_entries(pairing: Pairing, tail: int) -> int:
    """In a log that grows at its top, the oldest entries are trimmed from its end.

    What was appended below them is new whatever its time, which may be wrong or of another zone.
    """
    old = pairing.old
    if tail >= old.placed or not _times_fall(pairing, tail):
        return tail
    above = old.line(old.roles.rfind(HEADER, 0, tail))
    for start in range(tail, old.held, REACH):
        for at, line in enumerate(old.written(range(start, min(start + REACH, old.held))), start):
            if line.row > above.row:
                # A long write is cut into rows.
                is_cut = len(above.run.text) > frames.BATCH // 2 and old.roles[at] == HEADER
                if not (is_cut and _times_fall(pairing, at)):
                    return at
            above = line if line.row else above
    return old.held


def _times_fall(pairing: Pairing, line: int) -> bool:
    """Whether they fall twice and never rise, from three entries above a line to the next below."""
    old, first, falls = pairing.old, line, 0
    for _ in range(3):
        first = first if (above := old.roles.rfind(HEADER, 0, first)) < 0 else above
    starts = (each.start() for each in re.compile(b"H").finditer(old.roles, first, old.held))
    headers = ((at, grammar.decode(pairing.header_of(old.line(at).text))) for at in starts)
    for (_, upper), (at, lower) in islice(pairwise(headers), REACH):
        if first == line or is_older(upper, lower) is not False:
            return False
        falls += bool(is_older(lower, upper))
        if falls >= 2 and at >= line:
            return True
    return falls >= 2

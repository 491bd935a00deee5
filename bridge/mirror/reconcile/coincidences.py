"""Unpairing labels, such as `Done:`, that matched those of another entry by chance. No I/O.

Each function yields the old lines that it has unpaired.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby, takewhile

from tailroom.bridge.mirror.reconcile import losses, regions
from tailroom.bridge.mirror.reconcile.edits import Edit
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.regions import Match, Region
from tailroom.bridge.mirror.reconcile.versions import worded
from tailroom.chat.structure import HEADER


def undo_stray_labels(pairing: Pairing, changed: list[Region], edits: list[Edit]) -> Iterator[int]:
    """Bare text is not in the file just because a label of it is, in some other entry."""
    old, new = pairing.old, pairing.new
    places = {a: b for b, a in pairing.source.items()}
    for unit in (u for region in changed if places for u in pairing.old_units(region)):
        is_kept = unit.has_header and (
            unit.span.start < old.placed or pairing.used[unit.span.start]
        )
        lines = [] if is_kept else worded(old.keys, unit.span)
        kept = [places[a] for a in lines if a in places]
        missing = [a for a in lines if not pairing.used[a]]
        if not (kept and missing) or any(e.old.start in unit.span for e in edits):
            continue
        if unit.span.start < old.placed:
            around = worded(new.keys, range(min(kept), max(kept)))
            if missing[0] != unit.span.start or all(pairing.settled[b] for b in around):
                continue
        for _, some in groupby(unit.span, set(missing).__contains__):
            pairs = [(a, places[a]) for a in some if a in places]
            is_cut_short = pairs and pairs[0][0] == unit.span.start
            is_cut_short = is_cut_short and pairs[-1][1] == len(new.keys) - 1
            if is_cut_short or len(pairs) >= regions.MANY:
                continue
            if not any(regions.stands_out(new.line(b), pairing.room) for _, b in pairs):
                for a, b in pairs:
                    yield _undo(pairing, a, b)


def undo_shared_labels(pairing: Pairing, found: list[Region]) -> Iterator[int]:
    """Under no header, an entry that took another's place has only its labels from that one."""
    new = pairing.new
    for region in found:
        for top in region.new:
            is_open = not pairing.settled[top] and pairing.roles[top] != HEADER
            if not (is_open and regions.is_heading(new.line(top))):
                continue
            below = worded(new.keys, range(top + 1, min(region.new.stop, top + regions.MANY)))
            entry = list(takewhile(lambda b: not regions.is_heading(new.line(b)), below))
            kept = [b for b in entry if b in pairing.source]
            if not 0 < len(kept) < len(entry):
                continue
            old = worded(pairing.old.keys, range(region.old.start, pairing.source[kept[0]]))
            is_rare = any(regions.stands_out(new.line(b), pairing.room) for b in kept)
            if old and not pairing.used[old[-1]] and not is_rare:
                for b in kept:
                    yield _undo(pairing, pairing.source[b], b)


def in_the_way(pairing: Pairing, matches: list[Match], found: list[Region]) -> list[int]:
    """The lines that the diff matched in vain, if it passed over a telling one for their sake."""
    old, new = pairing.old, pairing.new
    stretches = (each for region in found for each in pairing.open_stretches(region.new))
    opened = {new.keys[b] for each in stretches for b in worded(new.keys, each)}
    left = [a for each in losses.unused(pairing, range(old.placed)) for a in each] if opened else []
    left = [a for a in left if old.keys[a] in opened]
    starts = [a for a, _, _ in matches]
    in_vain = {a for a in left if (at := bisect_right(starts, a)) and a < sum(matches[at - 1][::2])}
    passed = (a for a in left if a not in in_vain and old.is_bare(a))
    is_missed = in_vain and any(regions.stands_out(old.line(a).text, None) for a in passed)
    return sorted(in_vain) if is_missed else []


def _undo(pairing: Pairing, a: int, b: int) -> int:
    pairing.unsettle(range(a, a + 1), range(b, b + 1))
    del pairing.source[b]
    return a

"""Entries that the room has, pasted by a writer. An agent moves one in two saves. No I/O."""

import re
from collections.abc import Iterator

from tailroom.bridge.mirror.reconcile.costs import letters
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.recognition import written_with
from tailroom.bridge.mirror.reconcile.versions import MESSAGE, SECTION, worded
from tailroom.chat import grammar, times
from tailroom.protocol import lineid

_UP_TO_TIME = re.compile(rb".{0,40}?\b\d\d?:\d\d\b\S*")


def keep(pairing: Pairing, known: KnownLines) -> bool:
    """Returns whether there were any. What is put at the end is new, as it is when appended."""
    is_found = False
    for stretch in [e for e in pairing.open_stretches() if e.stop < len(pairing.new.keys)]:
        for ids in _known_entries(pairing, known, stretch):
            if not _may_be_retyped(pairing, ids):
                is_found = True
                known.claim([*ids.values()])
                for b, line_id in ids.items():
                    pairing.give(range(b, b + 1), [line_id])
    return is_found


def _known_entries(pairing: Pairing, known: KnownLines, span: range) -> Iterator[dict[int, bytes]]:
    """The ids of each by line. Text with no header must be just as it was written."""
    new, messages = pairing.new, list(MESSAGE.finditer(pairing.roles, span.start, span.stop))
    for message in messages:
        lines = range(*message.span())
        if ids := known.find(new.lines(lines), bytes(message[0]), again=True):
            yield dict(zip(lines, ids, strict=True))
    said = [] if messages else worded(new.keys, span)
    if said and (ids := known.find([new.line(said[0])], b"S", again=True)):
        found = dict(written_with(pairing, said[0], ids[0], span))
        if found.keys() >= {*said}:
            yield found


def _may_be_retyped(pairing: Pairing, ids: dict[int, bytes]) -> bool:
    """Unless it has a time, and says more than `thanks`."""
    old, new, start = pairing.old, pairing.new, next(iter(ids))
    written, text = old.look_up(b"".join(ids.values())), new.text(range(start, max(ids) + 1))
    if any(lineid.is_tombstone(line.text) for line in written):
        return True
    opening = pairing.header_of(text) or (found[0] if (found := _UP_TO_TIME.match(text)) else b"")
    day, second, _ = times.moment(times.stamp(grammar.decode(opening)))
    if second is None or not letters(text[len(opening) :].replace(b"\n", b" ")):
        return True
    # At the top, it may be today's entry of a job that runs at the same time each day.
    above = new.lines(range(min(start, SECTION)))
    is_top = old.is_top and not any(map(_UP_TO_TIME.match, above))
    return is_top and not day and old.is_own(written[0].run.by)

"""Giving their old ids to new lines that the room has had before. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import count, takewhile

from tailroom.bridge.mirror.reconcile import likeness
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.versions import MESSAGE, worded
from tailroom.chat import times
from tailroom.chat.grammar import EDITED, decode, is_marker
from tailroom.chat.structure import HEADER, OUTSIDE
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE


class Recognition:
    """With `is_merged`, the file may be made of two that both had a message."""

    def __init__(self, pairing: Pairing, known: KnownLines, is_merged: bool) -> None:
        self._pairing, self._known, self._is_merged = pairing, known, is_merged
        self._old, self._new = pairing.old, pairing.new
        # A message is in the file twice.
        self._has_twin = False

    def keep_marked_edits(self) -> None:
        """Another mirror has an edit under a marker. Its old version shares most lines with it."""
        pairing, old, new = self._pairing, self._old, self._new
        marked: dict[int, list[int]] = defaultdict(list)
        for b in (b + 1 for each in pairing.open_stretches() for b in each):
            is_marked = pairing.roles[b - 1] == OUTSIDE and new.line(b - 1).endswith(EDITED)
            if is_marked and b < len(new.keys) and pairing.roles[b] != HEADER:
                marked[new.keys[b]].append(b)
        for a in (each.start() for each in re.finditer(b"S", old.roles)) if marked else ():
            if old.keys[a] in marked and old.line(a).run.edits:
                keys, places = old.keys[a : old.end_of(a)], marked[old.keys[a]]
                for b in [b for b in places if new.keys[b : b + len(keys)] == keys][-1:]:
                    pairing.replace(range(a, a + len(keys)), range(b, b + len(keys)))
                    pairing.keep(a, b, len(keys))
                    places.remove(b)

    def keep(self) -> None:
        for stretch in list(self._pairing.open_stretches()):
            self._messages(stretch)
        for step in (self._writes, self._bare_lines) if self._pairing.is_copy else ():
            for stretch in list(self._pairing.open_stretches()):
                step(stretch)

    def _messages(self, stretch: range) -> None:
        """From a writer, only several old messages above the end are old: an undo, most likely."""
        pairing, found = self._pairing, []
        if not pairing.is_copy and stretch.stop == len(self._new.keys):
            return
        for message in MESSAGE.finditer(pairing.roles, stretch.start, stretch.stop):
            span = range(*message.span())
            if ids := self._find(self._new.lines(span), bytes(message[0])):
                self._known.claim(ids)
                found.append((span, ids))
        if len(found) == 1 and not pairing.is_copy:
            self._known.release(found.pop()[1])
        for span, ids in found:
            self._give(span, ids)

    def _find(self, lines: list[bytes], roles: bytes) -> list[bytes] | None:
        if (ids := self._known.find(lines, roles)) or not self._is_merged:
            return ids
        is_telling = any(likeness.stands_out(each) or times.stamp(decode(each)) for each in lines)
        is_copy = is_telling or self._has_twin or self._has_new_marker
        if is_copy and (ids := self._known.find(lines, roles, again=True)):
            self._has_twin |= roles[0] == HEADER
        return ids

    @cached_property
    def _has_new_marker(self) -> bool:
        """Then the other side is a mirror too, and its short lines are most likely the room's."""
        pairing = self._pairing
        lines = (b for each in pairing.open_stretches() for b in each)
        heads = (pairing.head(self._new.line(b)) for b in lines if pairing.roles[b] == OUTSIDE)
        return any(map(is_marker, heads))

    def _give(self, span: range, ids: list[bytes]) -> None:
        self._pairing.give(span, ids)
        self._known.claim(ids)

    def _writes(self, span: range) -> None:
        """A line that stands out is known with all that was written with it, labels included."""
        for b in span:
            if self._pairing.settled[b] or not likeness.stands_out(line := self._new.line(b)):
                continue
            if ids := self._find([line], b"S"):
                for at, line_id in written_with(self._pairing, b, ids[0], span):
                    self._give(range(at, at + 1), [line_id])

    def _bare_lines(self, span: range) -> None:
        """A label counts as known only among other known lines."""
        new, roles = self._new, self._pairing.roles
        bare = takewhile(lambda b: roles[b] != HEADER, worded(new.keys, span))
        lines = [b for b in bare if roles[b] != OUTSIDE]
        for b in lines if all(self._find([new.line(b)], b"S") for b in lines) else ():
            if ids := self._find([new.line(b)], b"S"):
                self._give(range(b, b + 1), ids)


def written_with(
    pairing: Pairing, b: int, known: bytes, span: range
) -> Iterator[tuple[int, bytes]]:
    """A known line, and the open ones beside it that its write had there, with their ids."""
    run = pairing.old.look_up(known)[0].run
    at, scope = run.ids.find(known) // ID_SIZE, lineid.seat_scope(run.by)
    yield b, known
    for way in (-1, 1):
        for line in count(b + way, way):
            if line not in span or pairing.settled[line] or at + line < b:
                break
            line_id = run.id_at(at + line - b)
            if not line_id.startswith(lineid.digest(scope, pairing.new.line(line))):
                break
            yield line, line_id

"""Giving their old ids to new lines that the room has had before. No I/O."""

from itertools import count

from tailroom.bridge.mirror.reconcile import regions
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing, Unit
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import worded
from tailroom.chat.structure import HEADER, OUTSIDE
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE


class Recognition:
    """With `is_copy`, a program put the file in place."""

    def __init__(
        self, pairing: Pairing, known: KnownLines, is_copy: bool, has_conflict: bool
    ) -> None:
        self._pairing, self._known = pairing, known
        self._old, self._new = pairing.old, pairing.new
        self._is_copy, self._has_conflict = is_copy, has_conflict

    def messages(self, news: list[Unit]) -> None:
        """From a writer, only several old messages above the end are old: an undo, most likely."""
        pairing, found = self._pairing, []
        if not self._is_copy and (len(news) < 2 or news[-1].span.stop == len(self._new.keys)):
            return
        for unit in news:
            lines = self._new.lines(unit.span)
            roles = bytes(pairing.roles[unit.span.start : unit.span.stop])
            if ids := self._find(lines, roles):
                self._known.claim(ids)
                found.append((unit.span, ids))
        for span, ids in found if self._is_copy or len(found) > 1 else ():
            self._give(span, ids)

    def _find(self, lines: list[bytes], roles: bytes) -> list[bytes] | None:
        """Both sides of a conflict can hold one message."""
        ids = self._known.find(lines, roles)
        return ids if ids or not self._has_conflict else self._known.find(lines, roles, again=True)

    def _give(self, span: range, ids: list[bytes]) -> None:
        self._pairing.ids[span.start * ID_SIZE : span.stop * ID_SIZE] = b"".join(ids)
        self._pairing.settle(range(0), span)
        self._known.claim(ids)
        self._pairing.mark_returned(span, True)

    def writes(self, unit: Unit) -> None:
        """A line that stands out is known with all that was written with it, labels included."""
        pairing, new = self._pairing, self._new
        for b in () if pairing.is_open_message(unit) else unit.span:
            if pairing.settled[b] or b in unit.region.pairs:
                continue
            if regions.stands_out(new.line(b), pairing.room) and (
                ids := self._find([new.line(b)], b"S")
            ):
                run = self._old.look_up(ids[0])[0].run
                at, scope = run.ids.find(ids[0]) // ID_SIZE, lineid.seat_scope(run.by)
                self._give(range(b, b + 1), ids)
                for way in (-1, 1):
                    for line in count(b + way, way):
                        if line not in unit.span or pairing.settled[line] or at + line < b:
                            break
                        line_id = run.id_at(at + line - b)
                        if not line_id.startswith(lineid.digest(scope, new.line(line))):
                            break
                        self._give(range(line, line + 1), [line_id])

    def bare_lines(self, region: Region) -> None:
        """A label counts as known only among other known lines."""
        pairing, new = self._pairing, self._new
        for stretch in list(pairing.open_stretches(region.new)):
            header = pairing.roles.find(HEADER, stretch.start, stretch.stop)
            lines = worded(new.keys, stretch if header < 0 else range(stretch.start, header))
            lines = [b for b in lines if pairing.roles[b] != OUTSIDE]
            for b in lines if all(self._find([new.line(b)], b"S") for b in lines) else ():
                if ids := self._find([new.line(b)], b"S"):
                    self._give(range(b, b + 1), ids)

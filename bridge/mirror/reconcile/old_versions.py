"""Erased text that a copy or a stale buffer brings back. It must not cross again. No I/O."""

import re
from functools import cached_property
from itertools import takewhile

from tailroom.bridge.mirror.reconcile import likeness, losses
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.versions import MESSAGE, worded
from tailroom.chat import diff, grammar, times
from tailroom.chat.entries import ENTRY, ROW
from tailroom.chat.structure import HEADER

_START = re.compile(b"[HS]")


class OldVersions:
    def __init__(self, pairing: Pairing, known: KnownLines) -> None:
        self._pairing, self._known = pairing, known
        self._old, self._new = pairing.old, pairing.new

    def replaces(self, old: range, new: range) -> bool:
        """Whether the new text is a version from before the old, and nobody meant it back."""
        pairing, before = self._pairing, self._old.text(old)
        had, said = set(diff.keys(before)), worded(self._new.keys, new)
        lines = [self._new.line(b) for b in said if self._new.keys[b] not in had]
        back = list(filter(self._known.is_erased, lines))
        if likeness.is_redacted(before) and self._known.has_erased_secret(lines, besides=before):
            return True
        if pairing.is_copy or likeness.is_redacted(before):
            return bool(back)
        if not lines and self._old.line(old.start).run.edits:
            return all(self._known.is_erased(self._new.line(b)) for b in said) and self._is_stale
        if not back:
            return False
        # A status or a checkbox may well go back, in the save that adds a message.
        is_telling = any(likeness.stands_out(each) and not ROW.match(each) for each in back)
        return (
            likeness.has_key(b" ".join(back), besides=before)
            or self._is_stale
            or (is_telling and self._adds_besides(new))
        )

    def is_untouched(self, span: range) -> bool:
        """Whether it is just as a file had it that was out of the room when it was edited."""
        lines = map(self._new.line, worded(self._new.keys, span))
        return self._old.stale_after is not None and all(map(self._known.is_erased, lines))

    def keep_inserted(self) -> bool:
        """Those that stand in no newer version's place. Returns whether there were any."""
        pairing, new, is_found = self._pairing, self._new, False
        for stretch in list(pairing.open_stretches()) if self._known.has_erased else ():
            bare = takewhile(lambda b: pairing.roles[b] != HEADER, worded(new.keys, stretch))
            for b in filter(self._is_old_line, bare):
                pairing.set_aside(b)
                is_found = True
            for message in MESSAGE.finditer(pairing.roles, stretch.start, stretch.stop):
                span = range(*message.span())
                ids = self._is_old(span) and self._known.find(new.lines(span), bytes(message[0]))
                if ids:
                    self._known.claim(ids)
                    pairing.give(span, ids)
                    is_found = True
        return is_found

    def _is_old_line(self, b: int) -> bool:
        """A merge can leave single lines of an old version anywhere."""
        line = self._new.line(b)
        if not self._known.is_erased(line) or self._new.keys[b] in self._kept:
            return False
        return not ENTRY.match(line) if self._pairing.is_copy else likeness.has_key(line)

    def _is_old(self, message: range) -> bool:
        lines = [self._new.line(b) for b in worded(self._new.keys, message)]
        if not all(map(self._known.is_erased, lines)):
            return False
        has_time = times.stamp(grammar.decode(self._pairing.header_of(lines[0])))
        is_telling = has_time and any(map(likeness.stands_out, lines))
        return bool(is_telling) or likeness.has_key(b" ".join(lines)) or self._is_stale

    def _adds_besides(self, span: range) -> bool:
        return any(
            each.start >= span.stop or each.stop <= span.start
            for each in self._pairing.open_stretches()
            if HEADER in self._pairing.roles[each.start : each.stop]
            or each.stop == len(self._new.keys)
        )

    @cached_property
    def _is_stale(self) -> bool:
        """Whether the save lacks the newest messages. Edits must have been paired by now."""
        if self._old.stale_after is not None:
            return True
        lost = losses.lost(self._pairing, is_synced=False)
        return any(_START.search(self._old.roles, each.start, each.stop) for each in lost)

    @cached_property
    def _kept(self) -> set[int]:
        """The labels, and all else that the file still has."""
        return set(self._old.keys)

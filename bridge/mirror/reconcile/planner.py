"""Planning what to do about a file that changed other than by growing. No I/O.

The two versions are compared as sequences of lines. Where they differ, whole messages are judged:

1. One that is the same, or has only moved, keeps its ids.
2. One that the room had before is recognised, if a program is likely to have brought it back.
3. One with the same header and other words is an edit.
4. Any other is new, and crosses whole, whatever it repeats.
5. What is gone is restored if it was written last. Otherwise it was tidied away.
"""

import enum
import re
from dataclasses import dataclass
from itertools import count, islice

from tailroom.bridge.mirror.reconcile import coincidences, likeness, losses, regions
from tailroom.bridge.mirror.reconcile.bare_text import BareText
from tailroom.bridge.mirror.reconcile.edits import Edit, Edits
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing, Unit
from tailroom.bridge.mirror.reconcile.recognition import Recognition
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.same_messages import SameMessages
from tailroom.bridge.mirror.reconcile.versions import After, Before, has_words, worded
from tailroom.chat import diff, grammar
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import CODE, HEADER
from tailroom.protocol.run import join_lines
from tailroom.state.reconcile_note import Guess

# A save that restyles more lines than this is a formatter's.
_MAX_SIGN_CHECKS = 500
_CONFLICT_MARKER = re.compile(rb"([<|>]{7} .*|={7})\s*$")


class Cause(enum.Enum):
    """What changed the file."""

    WRITER = enum.auto()
    GIT = enum.auto()
    SYNC_TOOL = enum.auto()
    # The ledger is new, and has yet to be matched with the file.
    UNKNOWN = enum.auto()
    # It is not the chat, but another copy of it.
    OTHER_COPY = enum.auto()


@dataclass
class Plan:
    # For each line of the new version. Those in `added` and `edits` have yet to get theirs.
    ids: bytearray
    roles: bytearray
    # The new lines around each difference.
    changed: list[range]
    added: list[range]
    edits: list[Edit]
    # New lines that the room has had, and the file had not.
    returned: list[range]
    # Old lines to append: those that the file lost, and those that it has yet to get.
    lost: list[range]
    waiting: list[range]
    # What was changed in this file alone.
    refusals: set[str]
    guesses: set[Guess]


def plan(old: Before, new: After, known: KnownLines, room: Grammar, cause: Cause) -> Plan:
    planner = _Planner(Pairing(old, new, room), known, cause)
    found = planner.plan()
    if not planner.coincidences:
        return found
    # They may have kept the diff from seeing what is really there.
    for index in set(planner.coincidences):
        old.disguise(index)
    known.release()
    return _Planner(Pairing(old, new, room), known, cause).plan()


class _Planner:
    def __init__(self, pairing: Pairing, known: KnownLines, cause: Cause) -> None:
        self._pairing, self._known, self._cause = pairing, known, cause
        self._old, self._new = pairing.old, pairing.new
        self._is_copy = cause != Cause.WRITER
        self._edits = Edits(pairing, known, self._is_copy)
        self._matches: list[regions.Match] = []
        self._all: list[Region] = []
        # Old lines that matched by chance.
        self.coincidences: list[int] = []
        self._has_conflict = cause == Cause.GIT and any(
            b"\n>>>>>>> " in b"\n" + piece.text for piece in self._new.pieces
        )

    def plan(self) -> Plan:
        pairing, old = self._pairing, self._old
        known = Recognition(pairing, self._known, self._is_copy, self._has_conflict)
        found = [each for each in self._regions() if each.new and not self._is_reformatted(each)]
        units = {region: pairing.new_units(region) for region in found}
        news = [unit for region in found for unit in units[region]]
        SameMessages(pairing, self._all, self._is_copy).keep([u for u in news if u.words])
        for region in found:
            known.messages(list(filter(pairing.is_open_message, units[region])))
        for region in reversed(found) if self._cause != Cause.OTHER_COPY else ():
            if left := list(filter(pairing.is_open_message, units[region])):
                olds = (each for each in pairing.old_units(region) if self._is_unused_message(each))
                self._edits.of_messages(list(islice(olds, len(left) + 1000)), left)
        bare = BareText(pairing, self._all, units)
        bare.keep_writes()
        if self._is_copy:
            bare.keep_parts()
            for unit in news:
                known.writes(unit)
        bare.keep_in_place()
        (bare.keep_anywhere if self._is_copy else bare.keep_moved)()
        for region in found:
            self._keep_local(region)
            if self._cause != Cause.OTHER_COPY:
                self._edits.of_bare_text(region)
        for region in () if self._is_copy else self._all:
            self._edits.of_shortened_text(region)
        self.coincidences = [
            *coincidences.undo_stray_labels(pairing, self._all, self._edits.found),
            *coincidences.undo_shared_labels(pairing, found),
        ]
        for region in found if self._is_copy else ():
            known.bare_lines(region)
        self.coincidences += coincidences.in_the_way(pairing, self._matches, found)
        if not self._is_copy and old.is_end:
            losses.prefer_earlier_twins(pairing)
        for b, a in pairing.source.items():
            pairing.returned[b] |= a >= old.placed
        added = [stretch for region in found for stretch in pairing.open_stretches(region.new)]
        lost = losses.lost(pairing, self._cause in (Cause.SYNC_TOOL, Cause.OTHER_COPY))
        gone = (
            each for each in losses.unused(pairing, range(old.placed)) if has_words(old.keys, each)
        )
        if not self._is_copy and not {each.start for each in lost} >= {each.start for each in gone}:
            pairing.guesses.add(Guess.TIDIED)
        is_bare = (pairing.roles[worded(self._new.keys, each)[0]] != HEADER for each in added)
        if self._cause in (Cause.SYNC_TOOL, Cause.UNKNOWN) and any(is_bare):
            pairing.guesses.add(Guess.COPIED)
        return Plan(
            pairing.ids,
            pairing.roles,
            [region.new for region in self._all],
            added,
            self._edits.found,
            [range(*each.span()) for each in re.finditer(b"\1+", pairing.returned)],
            lost,
            losses.unused(pairing, range(old.held, len(old.keys))),
            self._edits.refusals,
            pairing.guesses,
        )

    def _regions(self) -> list[Region]:
        """Also keeps all that lies outside them."""
        pairing, old, new = self._pairing, self._old, self._new
        matches = diff.matches(old.keys, new.keys)
        if self._disguise_changed_signs(matches):
            matches = diff.matches(old.keys, new.keys)
        self._matches = matches = regions.slide(matches, old, new)
        if not self._is_copy and old.is_end:
            matches = regions.without_coincidences(matches, old, new, pairing.room)
        for a, b, size in matches:
            pairing.keep(a, b, size)
            pairing.mark_returned(range(b + max(0, old.placed - a), b + size), True)
        self._all = regions.regions(matches, old, new)
        for region in self._all:
            pairing.unsettle(region.old, region.new)
            pairing.mark_returned(region.new, False)
        return self._all

    def _disguise_changed_signs(self, matches: list[regions.Match]) -> bool:
        """The diff is blind to blanks and markup, and so to `a > b` made into `a | b`."""
        old, new = self._old, self._new
        changed = (
            (i, j)
            for a, b, size in matches
            if old.sums[a : a + size] != new.sums[b : b + size]
            for i, j in zip(range(a, a + size), count(b))
            if old.sums[i] != new.sums[j] and new.keys[j] != diff.BLANK
        )
        found = False
        for a, b in islice(changed, _MAX_SIGN_CHECKS):
            before, after = old.line(a).text + b"\n", new.text(range(b, b + 1))
            if diff.words(before) != diff.words(after) or likeness.has_same_words(before, after):
                self._pairing.guesses.add(Guess.FORMATTED)
            else:
                old.disguise(a)
                found = True
        return found

    def _is_reformatted(self, region: Region) -> bool:
        """A formatter that wraps lines may join messages, so this comes before they are parsed."""
        old = range(region.old.start, min(region.old.stop, self._old.held))
        if not old or len(old) > 20 * len(region.new) or len(old) == len(region.new):
            return False
        before = join_lines(line.text for line in self._old.written(old))
        if not likeness.has_same_words(before, self._new.text(region.new)):
            return False
        units = self._pairing.new_units(region)
        if sum(unit.has_header for unit in units) == self._old.roles.count(
            b"H", old.start, old.stop
        ):
            return False
        self._pairing.restyle(old, region.new)
        return True

    def _is_unused_message(self, unit: Unit) -> bool:
        start = unit.span.start
        return unit.has_header and start < self._old.held and not self._pairing.used[start]

    def _keep_local(self, region: Region) -> None:
        """Git's conflict markers and the rows of a stitchpad roster are not messages."""
        pairing, in_roster = self._pairing, False
        has_markers = self._has_conflict
        if not has_markers and b"```roster" not in self._new.text(region.new):
            return
        for index, line in enumerate(self._new.lines(region.new), region.new.start):
            is_marker = (
                has_markers and pairing.roles[index] != CODE and _CONFLICT_MARKER.match(line)
            )
            is_row = in_roster and not grammar.is_fence(line)
            in_roster = is_row or (line.strip() == b"```roster" and bool(pairing.settled[index]))
            if is_marker or is_row:
                pairing.set_aside(index)

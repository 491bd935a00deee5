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
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from itertools import count, islice

from tailroom.bridge.mirror.reconcile import coincidences, likeness, losses, regions
from tailroom.bridge.mirror.reconcile.edits import Edit, Edits
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing, Unit
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import After, Before, has_words, worded
from tailroom.chat import diff, grammar
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import BARE, BODY, CODE, HEADER, OUTSIDE, RESUME, STARTS
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE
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
    added: list[range]
    edits: list[Edit]
    # New lines that the room has had, and the file had not.
    returned: list[range]
    # Old lines to append: those that the file lost, and those that it has yet to get.
    lost: list[range]
    waiting: list[range]
    # A guest changed another's message, which stays a change to this file alone.
    was_refused: bool
    guesses: set[Guess]


def plan(old: Before, new: After, known: KnownLines, room: Grammar, cause: Cause) -> Plan:
    planner = _Planner(Pairing(old, new, room), known, cause)
    found = planner.plan()
    if not planner.coincidences:
        return found
    # They may have kept the diff from seeing what is really there.
    for index in planner.coincidences:
        old.disguise(index)
    known.release()
    return _Planner(Pairing(old, new, room), known, cause).plan()


class _Planner:
    def __init__(self, pairing: Pairing, known: KnownLines, cause: Cause) -> None:
        self._pairing, self._known, self._cause = pairing, known, cause
        self._old, self._new = pairing.old, pairing.new
        self._is_copy = cause != Cause.WRITER
        self._edits = Edits(pairing, known, self._is_copy)
        # For each new line, whether the room had it and the file had not.
        self._returned = bytearray(len(self._new.keys))
        self._all: list[Region] = []
        # Old lines that matched by chance.
        self.coincidences: list[int] = []
        self._has_conflict = cause == Cause.GIT and any(
            b"\n>>>>>>> " in b"\n" + piece.text for piece in self._new.pieces
        )

    def plan(self) -> Plan:
        pairing, old = self._pairing, self._old
        found = [each for each in self._regions() if each.new and not self._is_reformatted(each)]
        units = {region: pairing.new_units(region) for region in found}
        self._keep_the_same([unit for region in found for unit in units[region] if unit.words])
        for region in found:
            self._recognise([unit for unit in units[region] if self._is_open_message(unit)])
        for region in reversed(found) if self._cause != Cause.OTHER_COPY else ():
            if news := [unit for unit in units[region] if self._is_open_message(unit)]:
                olds = (each for each in pairing.old_units(region) if self._is_unused_message(each))
                self._edits.of_messages(list(islice(olds, len(news) + 1000)), news)
        if self._is_copy:
            self._keep_bare_writes(found)
            for unit in (unit for region in found for unit in units[region]):
                self._recognise_writes(unit)
        self._keep_bare_lines(units)
        if not self._is_copy:
            self._keep_moved_lines(found)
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
            self._recognise_bare(region)
        self._mark_orphans()
        if not self._is_copy and old.is_end:
            losses.prefer_earlier_twins(pairing)
        for b, a in pairing.source.items():
            self._returned[b] |= a >= old.placed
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
            added,
            self._edits.found,
            [range(*each.span()) for each in re.finditer(b"\1+", self._returned)],
            lost,
            losses.unused(pairing, range(old.held, len(old.keys))),
            self._edits.was_refused,
            pairing.guesses,
        )

    def _regions(self) -> list[Region]:
        """Also keeps all that lies outside them."""
        pairing, old, new = self._pairing, self._old, self._new
        matches = diff.matches(old.keys, new.keys)
        if self._disguise_changed_signs(matches):
            matches = diff.matches(old.keys, new.keys)
        matches = regions.slide(matches, old, new)
        if not self._is_copy and old.is_end:
            matches = regions.without_coincidences(matches, old, new, pairing.room)
        for a, b, size in matches:
            pairing.keep(a, b, size)
            self._mark_returned(range(b + max(0, old.placed - a), b + size), True)
        self._all = regions.regions(matches, old, new)
        for region in self._all:
            pairing.unsettle(region.old, region.new)
            self._mark_returned(region.new, False)
        return self._all

    def _mark_returned(self, span: range, has_returned: bool) -> None:
        self._returned[span.start : span.stop] = bytes([has_returned]) * len(span)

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

    def _keep_the_same(self, news: list[Unit]) -> None:
        pairing = self._pairing
        firsts = {unit.words[0] for unit in news}
        # In another machine's copy, a message's later parts may stand elsewhere.
        olds = [
            unit
            for region in self._all
            for unit in pairing.old_units(region, joins_parts=not self._is_copy)
            if unit.words and unit.words[0] in firsts
        ]
        by_start = {worded(self._old.keys, unit.span)[0]: unit for unit in olds}
        near: dict[tuple[Region, tuple[int, ...]], deque[Unit]] = defaultdict(deque)
        anywhere: dict[tuple[int, ...], deque[Unit]] = defaultdict(deque)
        for unit in olds:
            near[unit.region, unit.words].append(unit)
            anywhere[unit.words].append(unit)

        def first_free(units: deque[Unit] | None) -> Unit | None:
            while units and pairing.used[units[0].span.start]:
                units.popleft()
            return units[0] if units else None

        def in_place(new: Unit) -> Unit | None:
            old = by_start.get(new.region.pairs.get(worded(self._new.keys, new.span)[0], -1))
            return old if old and not pairing.used[old.span.start] else None

        def the_same(new: Unit) -> Unit | None:
            old = in_place(new)
            return old if not old or old.words == new.words else self._without_lost_parts(old, new)

        def moved_a_little(new: Unit) -> Unit | None:
            old = first_free(near.get((new.region, new.words)))
            is_sure = not self._is_last(new.region) or self._is_rare(new, anywhere)
            return old if old and (is_sure or self._old.is_foreign_header(old.span.start)) else None

        def moved(new: Unit) -> Unit | None:
            old = first_free(anywhere.get(new.words))
            if not old or not self._is_rare(new, anywhere):
                return None
            # Yesterday's message is trimmed from the top, and today's says the same.
            is_trimmed = self._old.is_top and not old.region.old.start and self._is_last(new.region)
            is_trimmed = is_trimmed and not self._old.is_foreign_header(old.span.start)
            is_trimmed = is_trimmed and pairing.used.find(1, 0, self._old.placed) >= 0
            return None if is_trimmed and is_lone and not self._is_copy else old

        def added_to(new: Unit) -> Unit | None:
            if (old := in_place(new)) and old.words == new.words[: len(old.words)]:
                return old
            sizes = range(min(len(new.words), 50), 0, -1) if self._is_copy else ()
            return next(
                filter(None, (first_free(anywhere.get(new.words[:n])) for n in sizes)), None
            )

        for find in (the_same, moved_a_little, moved, added_to):
            left, is_lone = [], sum(new.words in anywhere for new in news) == 1
            for new in news:
                if (old := find(new)) and not pairing.used[old.span.start]:
                    pairing.align(old.span, new.span)
                else:
                    left.append(new)
            news = left

    def _without_lost_parts(self, old: Unit, new: Unit) -> Unit | None:
        """The start of a message, if a stale save has lost its later parts and kept the rest."""
        keys, matched = self._old.keys, max(new.region.pairs.values())
        part = self._old.roles.find(RESUME, matched + 1, old.span.stop)
        if part < 0 or not self._is_last(new.region):
            return None
        kept = tuple(keys[a] for a in worded(keys, range(old.span.start, part)))
        rest = worded(self._new.keys, new.span)[len(kept) :]
        if new.words[: len(kept)] != kept or (
            rest and not likeness.is_anothers(self._old.line(part).text, self._new.line(rest[0]))
        ):
            return None
        return Unit(range(old.span.start, part), old.region, old.has_header, kept)

    def _is_last(self, region: Region) -> bool:
        return self._old.is_end and region.new.stop == len(self._new.keys)

    def _is_rare(self, new: Unit, old: dict[tuple[int, ...], deque[Unit]]) -> bool:
        if self._is_copy:
            return True
        first = worded(self._new.keys, new.span)[0]
        if new.words not in old or not old[new.words]:
            return False
        # Nobody moves a line that the file has lost, so there the same minute is not enough.
        room = self._pairing.room if old[new.words][0].span.start < self._old.placed else None
        if not (len(new.words) > 2 or regions.stands_out(self._new.line(first), room)):
            return False
        # A message that the file has had twice may well come a third time.
        return len(new.words) > 1 or self._pairing.is_unique(new.words[0])

    def _is_open_message(self, unit: Unit) -> bool:
        return unit.has_header and not self._pairing.settled[unit.span.start]

    def _is_unused_message(self, unit: Unit) -> bool:
        start = unit.span.start
        return unit.has_header and start < self._old.held and not self._pairing.used[start]

    def _recognise(self, news: list[Unit]) -> None:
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
        self._mark_returned(span, True)

    def _keep_bare_writes(self, found: list[Region]) -> None:
        """A copy may have them in any order, and their labels must stay with each."""
        pairing, keys = self._pairing, self._new.keys
        lines = [b for region in found for b in worded(keys, region.new)]
        places: dict[int, list[int]] = defaultdict(list)
        for at, b in enumerate(lines):
            places[keys[b]].append(at)
        for old in (unit for region in self._all for unit in pairing.old_units(region)):
            if old.has_header or not old.words or pairing.used[old.span.start]:
                continue
            if len(old.words) < 2 and not regions.stands_out(
                self._old.line(old.span.start).text, pairing.room
            ):
                continue
            rarest = min(range(len(old.words)), key=lambda at: len(places[old.words[at]]))
            for at in places[old.words[rarest]][: regions.MANY]:
                here = lines[max(0, at - rarest) : at - rarest + len(old.words)]
                if tuple(keys[b] for b in here if not pairing.settled[b]) == old.words:
                    pairing.align(old.span, range(here[0], here[-1] + 1))
                    break

    def _keep_bare_lines(self, units: dict[Region, list[Unit]]) -> None:
        """Text under no header has no messages to go by, so it is matched line by line."""
        pairing, left = self._pairing, []
        for region, found in units.items():
            for unit in found:
                for b in () if self._is_open_message(unit) else unit.span:
                    a = region.pairs.get(b)
                    if not pairing.settled[b] and a is not None and not pairing.used[a]:
                        pairing.pair(a, b)
                    elif not pairing.settled[b]:
                        left.append(b)
        if not self._is_copy or not (keys := {self._new.keys[b] for b in left} - {diff.BLANK}):
            return
        pool: dict[int, deque[int]] = defaultdict(deque)
        for span in losses.unused(pairing, range(len(self._old.keys))):
            for a in span:
                if self._old.keys[a] in keys:
                    pool[self._old.keys[a]].append(a)
        for b in left:
            if found_at := pool.get(self._new.keys[b]):
                pairing.pair(found_at.popleft(), b)

    def _keep_moved_lines(self, found: list[Region]) -> None:
        """A short line has moved if all that left its place turns up, and nothing else with it."""
        pairing, old, new = self._pairing, self._old, self._new
        stretches = [each for region in found for each in pairing.open_stretches(region.new)]
        stretches = [each for each in stretches if len(each) <= regions.MANY]
        opened = {new.keys[b] for each in stretches for b in each}
        pool: dict[int, list[int]] = defaultdict(list)
        for span in losses.unused(pairing, range(old.placed)) if opened else ():
            lines = worded(old.keys, span) if len(span) <= regions.MANY else []
            lines = [a for a in lines if old.roles[a] != OUTSIDE]
            keys = {old.keys[a] for a in lines}
            # A stale save loses whole writes, and may well have a `done` of its own.
            may_be_lost = old.is_end and not has_words(old.keys, range(span.stop, old.placed))
            may_be_lost = may_be_lost and len(keys) == 1 and old.roles[lines[0]] in STARTS
            if keys <= opened and not may_be_lost and all(map(old.stands_alone, lines)):
                for a in lines:
                    pool[old.keys[a]].append(a)
        for stretch in stretches:
            lines = worded(new.keys, stretch)
            wanted = Counter(new.keys[b] for b in lines)
            if any(len(pool[key]) < times for key, times in wanted.items()):
                continue
            # Yesterday's line is trimmed from the top, and today's says the same.
            first = pool[new.keys[lines[0]]][0]
            is_trimmed = old.is_top and len(wanted) == 1 and pairing.used.find(1, 0, first) < 0
            if not (is_trimmed and old.is_end and stretch.stop == len(new.keys)):
                for b in lines:
                    pairing.pair(pool[new.keys[b]].pop(0), b)

    def _recognise_writes(self, unit: Unit) -> None:
        """A line that stands out is known with all that was written with it, labels included."""
        pairing, new = self._pairing, self._new
        for b in () if self._is_open_message(unit) else unit.span:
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

    def _recognise_bare(self, region: Region) -> None:
        """A label counts as known only among other known lines."""
        pairing, new = self._pairing, self._new
        for stretch in list(pairing.open_stretches(region.new)):
            header = pairing.roles.find(HEADER, stretch.start, stretch.stop)
            lines = worded(new.keys, stretch if header < 0 else range(stretch.start, header))
            for b in lines if all(self._find([new.line(b)], b"S") for b in lines) else ():
                if ids := self._find([new.line(b)], b"S"):
                    self._give(range(b, b + 1), ids)

    def _mark_orphans(self) -> None:
        """What is left of a text whose start is elsewhere does not belong to the one above it."""
        pairing, old, above = self._pairing, self._old, -1
        for b, a in sorted(pairing.source.items()):
            if old.keys[a] == diff.BLANK:
                continue
            if pairing.roles[b] == BODY and a != above + 1:
                start = old.start_of(a - 1)
                if start >= 0 and old.roles[start] == BARE and not start <= above < a:
                    pairing.roles[b] = BARE
            above = a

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

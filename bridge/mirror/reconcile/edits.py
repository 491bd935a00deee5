"""Judging each text of which some lines were kept and others changed. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tailroom.bridge.mirror.reconcile import likeness, losses, passages
from tailroom.bridge.mirror.reconcile.costs import letters
from tailroom.bridge.mirror.reconcile.old_versions import OldVersions
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.versions import MANY, SECTION, following, has_words, worded
from tailroom.chat import writes
from tailroom.chat.diff import BLANK
from tailroom.chat.entries import ENTRY, HEADING, NAMED_ENTRY
from tailroom.chat.structure import CODE, HEADER, OUTSIDE, RESUME
from tailroom.protocol import lineid
from tailroom.state.reconcile_note import Guess

ERASED = "text that was since edited or forgotten"
# On the scale of `costs`: two short sentences.
_OWN_WORDS = 12


class Edit(NamedTuple):
    old: range
    new: range


@dataclass
class _Change:
    old: range
    # From the first line that was kept to the last, and on to the end of the new text below it.
    kept: range
    new: range
    # Of the lines that say something.
    gone: list[int]
    added: list[int]
    is_altered: bool


class Edits:
    def __init__(self, pairing: Pairing, earlier: OldVersions) -> None:
        self._pairing, self._earlier = pairing, earlier
        self._old, self._new = pairing.old, pairing.new
        self.found: list[Edit] = []
        # What was changed that may not be, such as another's message by a guest.
        self.refusals: set[str] = set()
        # For each erased version that was changed, the newest version and its own new text.
        self._outdated: list[tuple[bytes, bytes]] = []

    def judge(self) -> None:
        pairing, old, passage = self._pairing, self._old, range(0)
        for a in sorted(set(self._beside_changes())):
            if a in passage or a >= old.held or old.roles[a] == OUTSIDE:
                continue
            passage = passages.around(old, a)
            change = self._change(passage)
            if not change or self._is_restyled(change):
                continue
            is_message = old.roles[change.old.start] == HEADER
            if edit := self._of_message(change) if is_message else self._of_bare_text(change):
                self._take(edit)
        for a in list(pairing.altered):
            pairing.part(a)
        edited = {old.text(each.old) for each in self.found if self._outdated}
        if not all(newest in edited or _is_settled(newest, now) for newest, now in self._outdated):
            self.refusals.add(ERASED)

    def _beside_changes(self) -> Iterator[int]:
        pairing, old, new = self._pairing, self._old, self._new
        yield from pairing.altered
        for span in pairing.unused(range(old.held)):
            if has_words(old.keys, span):
                yield next(following(old.keys, span[0], -1), span[0])
                yield next(following(old.keys, span[-1], 1), span[0])
        for span in pairing.open_stretches():
            above = next(following(new.keys, span.start, -1), span.start)
            if pairing.source[above] >= 0:
                yield pairing.source[above]

    def _change(self, passage: range) -> _Change | None:
        pairing, old = self._pairing, self._old
        lines = [a for a in worded(old.keys, passage) if old.roles[a] != OUTSIDE]
        if not (kept := [a for a in lines if pairing.place[a] >= 0]):
            return None
        if kept == lines[1:] and self._keep_heading(passage, kept):
            kept = lines
        if kept[0] != lines[0]:
            if len(lines) <= MANY and pairing.is_under_new(pairing.place[kept[0]], HEADING):
                # A new entry has taken the place of one with the same labels.
                for a in kept:
                    pairing.part(a)
            if not old.is_bare(lines[0]) or not pairing.used[kept[0]]:
                return None
            passage = range(kept[0], passage.stop)
        in_place, now = self._extent(passage, pairing.place[kept[0]])
        is_sent = old.line(kept[0]).row
        gone = [a for a in lines if a in passage and not pairing.used[a] and is_sent]
        added = [b for b in worded(self._new.keys, now) if not pairing.settled[b]]
        is_altered = not pairing.altered.isdisjoint(kept)
        is_changed = (gone or added or is_altered) and not pairing.is_aside(now.stop)
        return _Change(passage, in_place, now, gone, added, is_altered) if is_changed else None

    def _keep_heading(self, section: range, body: list[int]) -> bool:
        """Whether it has a new heading above all its own words, and so is no other entry."""
        pairing, old, new = self._pairing, self._old, self._new
        a, b = section.start, next(following(new.keys, pairing.place[body[0]], -1), -1)
        if (
            b < 0
            or pairing.used[a]
            or pairing.settled[b]
            or HEADER in (old.roles[a], pairing.roles[b])
        ):
            return False
        before, after = old.line(a).text, new.line(b)
        if not (HEADING.match(before) and HEADING.match(after)) or likeness.is_next(before, after):
            return False
        said = sum(letters(old.line(at).text) for at in body[:MANY] if not old.is_repeated(at))
        # The last entry may have been lost, and another have come to the same result.
        if said < _OWN_WORDS or (self._is_at_end(section) and not old.opens_file(a)):
            return False
        pairing.keep(a, b)
        pairing.altered.add(a)
        return True

    def _extent(self, passage: range, start: int) -> tuple[range, range]:
        """The new lines down to the last that the passage had, and down to the next text."""
        pairing, new = self._pairing, self._new
        opener = HEADING if HEADING.match(new.line(start)) else ENTRY
        is_bare, last, b = self._old.roles[passage.start] != HEADER, start, start + 1
        while b < len(new.keys):
            role = pairing.roles[b]
            if pairing.source[b] in passage:
                last = b
            elif new.keys[b] == BLANK and any(a in passage for a in pairing.source[b : b + MANY]):
                pass  # A formatter has put it in.
            elif (
                pairing.settled[b]
                or role in (HEADER, OUTSIDE)
                or (is_bare and role != CODE and opener.match(new.line(b)))
            ):
                break
            b += 1
        return range(start, last + 1), range(start, b)

    def _is_restyled(self, change: _Change) -> bool:
        before, after = self._old.text(change.old), self._new.text(change.new)
        if is_same := likeness.has_same_words(before, after):
            self._pairing.guesses.add(Guess.FORMATTED)
            self._pairing.overlay(change.old, change.new)
        return is_same

    def _take(self, edit: Edit) -> None:
        """Unless it must stay in this file."""
        pairing, old = self._pairing, self._old
        written = [line for line in old.written(edit.old) if line.row]
        before, after = old.text(edit.old), self._new.text(edit.new)
        if any(lineid.is_tombstone(line.text) for line in written):
            # The room has dropped the old text. Sending a changed copy would bring it back.
            self._outdated.append((old.newest_version(old.ids_in(edit.old[:1])), after))
            pairing.overlay(*edit)
        elif old.seats and not all(old.is_own(line.run.by) for line in written):
            self.refusals.add("another machine's message, which only the host can edit,")
            pairing.overlay(*edit)
        elif likeness.has_same_words(before, after):
            pairing.overlay(*edit)
        elif self._earlier.replaces(*edit):
            self.refusals |= set() if self._earlier.is_untouched(edit.new) else {ERASED}
            if written and written[0].run.edits and written[0].run.parent:
                pairing.give_first(*edit, written[0].run.parent)
            else:
                pairing.overlay(*edit)
        else:
            if self._is_at_end(edit.old) or losses.is_newest_at_top(old, edit.old.start):
                pairing.guesses.add(Guess.REPLACED)
            pairing.replace(*edit)
            self.found.append(edit)

    def _is_at_end(self, span: range) -> bool:
        """Whether nothing below those old lines was kept."""
        return self._old.is_end and self._pairing.used.find(1, span.stop, self._old.held) < 0

    def _of_message(self, change: _Change) -> Edit | None:
        pairing, old = self._pairing, self._old
        was, new, gone, added = change.old, change.new, change.gone, change.added
        if gone and pairing.used.find(1, gone[0], was.stop) < 0:
            # A stale save or a copy may lack later parts, and a save may be cut short.
            is_at_end = self._is_at_end(was)
            lacks_part = old.roles[gone[0]] == RESUME and (is_at_end or pairing.is_copy)
            is_cut_short = (is_at_end and not self._is_only_change(was, gone)) or (
                pairing.is_copy and self._stands_below(gone, new.stop)
            )
            if lacks_part or (is_cut_short and not (added or change.is_altered)):
                was, new, gone = range(was.start, gone[0]), change.kept, []
        if gone or change.is_altered:
            return Edit(was, new)
        # Nothing that was typed here may pass for the words of someone on another machine.
        is_own = old.is_own(old.line(was.start).run.by)
        is_part = added and (added[0] in change.kept or self._goes_on(change))
        return Edit(was, new) if is_own and is_part else None

    def _is_only_change(self, message: range, gone: list[int]) -> bool:
        """No stale buffer has a part of a write, so the save was made to delete those lines."""
        pairing, old = self._pairing, self._old
        is_last = not has_words(old.keys, range(message.stop, old.placed))
        is_one_write = old.line(gone[-1]).row in (0, old.line(old.start_of(gone[0])).row)
        return is_last and is_one_write and not (pairing.is_copy or any(pairing.open_stretches()))

    def _stands_below(self, gone: list[int], at: int) -> bool:
        """Where two messages end alike, a merge keeps that ending only once."""
        return {self._old.keys[a] for a in gone} <= set(self._new.keys[at : at + SECTION])

    def _goes_on(self, change: _Change) -> bool:
        """Whether text that was put below a message is plainly its own, and no one's answer."""
        new, b = self._new, change.added[0]
        is_put_in = self._pairing.settled.find(1, change.new.stop) >= 0
        return is_put_in and writes.goes_on(new.line(b - 1), new.line(b))

    def _of_bare_text(self, change: _Change) -> Edit | None:
        old, was, gone = self._old, change.old, change.gone
        last, first = worded(old.keys, was)[-1], old.line(was.start)
        # New text below the last line is part of the edit only in place of old lines.
        edit = Edit(was, change.new if last in gone else change.kept)
        is_erased = lineid.is_tombstone(first.text)
        if change.is_altered or (gone and is_erased and any(b in edit.new for b in change.added)):
            return edit
        if not gone or not old.is_own(first.run.by) or b"```roster" in self._new.text(edit.new):
            return None
        is_cut_off = self._is_at_end(range(gone[-1], gone[-1] + 1))
        if HEADING.match(first.text) and any(b in edit.new for b in change.added):
            return self._of_section(edit, is_cut_off)
        below = next(following(old.keys, last, 1), old.held)
        is_trimmed = gone[-1] == last and below < old.held and not self._pairing.used[below]
        shapes = [ENTRY, NAMED_ENTRY] if NAMED_ENTRY.match(first.text) else [ENTRY]
        is_entry = any(shape.match(old.line(a).text) for shape in shapes for a in gone)
        is_tidied = is_trimmed or is_entry or len(was) > MANY
        return None if self._pairing.is_copy or is_cut_off or is_tidied else edit

    def _of_section(self, edit: Edit, is_cut_off: bool) -> Edit | None:
        """Another text under the same heading is no reason to erase the last one everywhere."""
        pairing, old = self._pairing, self._old
        kept = [a for a in worded(old.keys, edit.old)[1:] if pairing.used[a]]
        may_be_lost = is_cut_off and has_words(old.keys, range(edit.old.stop, old.placed))
        if not may_be_lost and not all(map(old.is_repeated, kept)):
            return edit
        for a in edit.old:
            pairing.part(a)
        if not (may_be_lost or pairing.is_copy):
            pairing.settle(edit.old, range(0))
        return None


def _is_settled(newest: bytes, changed: bytes) -> bool:
    """Whether an old version was redacted of nothing that the newest still says."""
    is_gone = likeness.is_redacted(newest) or {*newest.split()} <= {*changed.split()}
    return is_gone and likeness.is_redacted(changed)

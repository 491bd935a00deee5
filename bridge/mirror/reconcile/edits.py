"""Finding the messages and the bare text that were changed where they stood. No I/O."""

import re
from collections import defaultdict
from typing import NamedTuple

from tailroom.bridge.mirror.reconcile import likeness, losses
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing, Unit
from tailroom.bridge.mirror.reconcile.regions import MANY, SECTION, Region, is_heading
from tailroom.bridge.mirror.reconcile.versions import has_words, worded
from tailroom.chat import diff, grammar, times
from tailroom.chat.structure import BARE, CODE, HEADER, STARTS
from tailroom.protocol import lineid
from tailroom.protocol.run import join_lines
from tailroom.state.reconcile_note import Guess

# How an entry of a log opens: a heading, a name or a time. `name:` may as well be `password:`.
_ENTRY = re.compile(rb"#{1,6} |\W*\w+>|\*\*\w|.{0,30}\b\d\d?:\d\d\b|.{0,30}\d{4}-\d\d-\d\d")
_NAMED_ENTRY = re.compile(rb"\W*\w+: ")
# Among this many old messages with the same header, a new one's earlier version is looked for.
_CANDIDATES = 20
_ERASED = "text that was since edited or forgotten"


class Edit(NamedTuple):
    old: range
    new: range


class _Text(NamedTuple):
    span: range
    region: Region
    prefix: bytes
    body: bytes
    by: str = ""


class Edits:
    """With `is_copy`, a program put the file in place."""

    def __init__(self, pairing: Pairing, known: KnownLines, is_copy: bool) -> None:
        self._pairing, self._known, self._is_copy = pairing, known, is_copy
        self._old, self._new = pairing.old, pairing.new
        self.found: list[Edit] = []
        # What was changed that may not be, such as another's message by a guest.
        self.refusals: set[str] = set()

    def of_messages(self, olds: list[Unit], news: list[Unit]) -> None:
        """Takes the unsettled messages of one region."""
        alike: dict[bytes, tuple[list[_Text], list[_Text]]] = defaultdict(lambda: ([], []))
        for unit in olds:
            written = self._old.written(unit.span)
            text = join_lines(line.text for line in written)
            if lineid.is_tombstone(written[0].text):
                self._keep_erased(unit, news)
            elif written[0].row and (old := self._text(unit, text, written[0].run.by)):
                alike[diff.words(old.prefix + b"\n")][0].append(old)
        news = [unit for unit in news if not self._pairing.settled[unit.span.start]]
        texts = [new for unit in news if (new := self._text(unit, self._new.text(unit.span)))]
        for new in texts:
            alike[diff.words(new.prefix + b"\n")][1].append(new)
        # From the end, since an edited message shows that those above it are not a lost tail.
        for new in reversed(texts):
            before, after = alike[diff.words(new.prefix + b"\n")]
            is_sure = len(before) == len(after)
            after.pop()
            for at in reversed(range(len(before))[-1 if is_sure else -_CANDIDATES :]):
                if self._judge(before[at], new, is_sure):
                    del before[at]
                    break

    def _keep_erased(self, old: Unit, news: list[Unit]) -> None:
        pairing, region = self._pairing, old.region
        for new in news:
            above = pairing.source.get(new.span.start - 1, region.old.start - 1)
            is_placed = new.span.start == region.new.start or new.span.start - 1 in pairing.source
            if is_placed and above == old.span.start - 1 and self._stays_erased(old.span, new.span):
                return

    def _stays_erased(self, old: range, new: range) -> bool:
        """The room has dropped the old text. Sending a changed copy would bring it back."""
        if not likeness.is_redacted(self._new.text(new)):
            was, now = worded(self._old.keys, old), worded(self._new.keys, new)
            opens_alike = self._old.keys[was[0]] == self._new.keys[now[0]]
            if not (opens_alike or len(was) == len(now)) or self._place(old)[0]:
                return False
            self.refusals.add(_ERASED)
        self._pairing.overlay(old, new)
        return True

    def _text(self, unit: Unit, text: bytes, by: str = "") -> _Text | None:
        plain = join_lines(grammar.split(text))
        head = self._pairing.room.match(plain.partition(b"\n")[0])
        return head and _Text(unit.span, unit.region, head[0], plain[head.end() :], by)

    def _judge(self, old: _Text, new: _Text, is_sure: bool) -> bool:
        """Settles the two if they are one message. `is_sure`: no other has that header."""
        pairing = self._pairing
        before = [
            key for key in self._old.keys[old.span.start : old.span.stop] if key != diff.BLANK
        ]
        after = [key for key in self._new.keys[new.span.start : new.span.stop] if key != diff.BLANK]
        is_at_end, is_last = self._place(old.span)
        if before == after:
            # The planner has taken it for a new message that says the same.
            return False
        if is_at_end and not self._is_the_one(old, new):
            return False
        if likeness.has_same_words(old.body, new.body):
            pairing.restyle(old.span, new.span)
            return True
        rest = iter(after)
        # Nothing that was typed here may pass for the words of someone on another machine.
        is_added_to = not self._old.is_own(old.by) and all(key in rest for key in before)
        is_cut_short = is_at_end and after == before[: len(after)]
        if is_added_to or is_cut_short:
            is_known = is_sure or pairing.used[max(0, old.span.start - 1)]
            if is_known:
                pairing.align(old.span, new.span)
            return bool(is_known)
        if is_at_end or self._is_copy:
            is_sure = is_sure and (not is_at_end or (is_last and not self._is_copy))
            is_sure = is_sure and self._is_only_one(old)
        above = pairing.source.get(new.span.start - 1, old.span.start - 1)
        has_moved = has_words(self._old.keys, range(above + 1, old.span.start))
        if is_sure and (is_at_end or has_moved or losses.is_newest_at_top(self._old, old.span)):
            # A stale save may bring a second message with that header.
            is_sure = not likeness.is_unrelated(old.body, new.body)
        roles = bytes(pairing.roles[new.span.start : new.span.stop])
        is_stale = self._is_stale(old.body, new.span, roles)
        is_sure = is_sure or is_stale
        if not (is_sure or likeness.is_alike(old.body, new.body, is_last or not is_at_end)):
            return False
        if self._old.seats and not self._old.is_own(old.by):
            self.refusals.add("another's message")
            pairing.overlay(old.span, new.span)
        elif is_stale:
            pairing.overlay(old.span, new.span)
        else:
            self._add(Edit(old.span, new.span))
        return True

    def _is_the_one(self, old: _Text, new: _Text) -> bool:
        """Among lines that may be lost, one that opens like others must have kept its place."""
        pairing = self._pairing
        if pairing.is_unique(self._old.keys[old.span.start]) or likeness.is_redacted(new.body):
            return True
        if old.span.start >= self._old.placed:
            return False
        a = self._old.roles.rfind(HEADER, old.region.old.start, old.span.start)
        b = pairing.roles.rfind(HEADER, old.region.new.start, new.span.start)
        if a < 0 or b < 0:
            return a == b
        head = pairing.room.match(self._new.line(b))
        is_landmark = pairing.used[a] or pairing.is_unique(self._old.keys[a])
        return bool(is_landmark and head and self._old.line(a).text.startswith(head[0]))

    def _is_only_one(self, old: _Text) -> bool:
        """Whether its header has a time, and tells the message from the one above."""
        above = self._old.roles.rfind(HEADER, 0, old.span.start)
        is_repeated = above >= 0 and self._old.line(above).text.startswith(old.prefix)
        return bool(times.stamp(grammar.decode(old.prefix))) and not is_repeated

    def of_bare_text(self, region: Region) -> None:
        pairing = self._pairing
        for stretch in list(pairing.open_stretches(region.new)):
            header = pairing.roles.find(HEADER, stretch.start, stretch.stop)
            stretch = stretch if header < 0 else range(stretch.start, header)
            if has_words(self._new.keys, stretch) and not pairing.settled[stretch.start]:
                removed = self._replaced_by(stretch, region)
                if has_words(self._old.keys, removed):
                    self._judge_bare(removed, stretch, region)

    def of_shortened_text(self, region: Region) -> None:
        """Lines that left a short write, other than entries of a log, were edited out of it."""
        pairing, old = self._pairing, self._old
        for unit in pairing.old_units(region):
            lines = worded(old.keys, unit.span) if len(unit.span) <= MANY else []
            gone = [a for a in lines if not pairing.used[a]]
            if (
                unit.has_header
                or not gone
                or gone[0] == lines[0]
                or self._place(range(gone[-1], gone[-1] + 1))[0]
            ):
                continue
            below = worded(old.keys, range(unit.span.stop, min(old.held, unit.span.stop + MANY)))
            if gone[-1] == lines[-1] and below and not pairing.used[below[0]]:
                continue  # Entries were trimmed, and the next that was kept opens like this one.
            first, *texts = (old.line(a) for a in (lines[0], *gone))
            shapes = [_ENTRY, _NAMED_ENTRY] if _NAMED_ENTRY.match(first.text) else [_ENTRY]
            is_entry = any(shape.match(each.text) for shape in shapes for each in texts)
            if is_entry or not old.is_own(first.run.by):
                continue
            kept = [b for b in region.new if pairing.source.get(b, -1) in unit.span]
            is_untouched = kept and kept[-1] - kept[0] == len(kept) - 1
            is_open = all(
                each.old.stop <= unit.span.start or each.old.start >= unit.span.stop
                for each in self.found
            )
            if is_untouched and is_open and self._is_whole(unit.span):
                self._add(Edit(unit.span, range(kept[0], kept[-1] + 1)))

    def _judge_bare(self, removed: range, stretch: range, region: Region) -> None:
        pairing, written = self._pairing, self._old.written(removed)
        old = join_lines(line.text for line in written)
        new = self._new.text(stretch)
        is_erased = lineid.is_tombstone(old.lstrip().partition(b"\n")[0])
        if is_erased and self._stays_erased(removed, stretch):
            return
        if likeness.has_same_words(old, new):
            pairing.restyle(removed, stretch)
            return
        # A marker has no row, and is not anyone's text.
        own = [self._old.is_own(line.run.by) for line in written if line.row]
        if not own or (self._old.seats and not all(own)):
            if own and likeness.is_redacted(new) and likeness.is_alike(old, new, is_last=False):
                self.refusals.add("another's message")
                pairing.overlay(removed, stretch)
            return
        # What follows the lines that took the old ones' place may be new.
        spans = (stretch[: len(removed)], stretch)
        changed = next((each for each in spans if self._is_bare_edit(removed, old, each)), None)
        section = self._section(stretch, region, max(line.row for line in written))
        if changed and self._is_stale(old, changed, b"S"):
            pairing.overlay(removed, changed)
        elif section and (changed or self._keeps_a_line(section.new[1:])):
            self._add(section)
        elif section:
            # Another text under the same heading is no reason to erase the last one everywhere.
            pairing.settle(section.old, range(0))
            pairing.unsettle(range(0), section.new)
        elif changed:
            self._add(self._widened(removed, changed))

    def _keeps_a_line(self, span: range) -> bool:
        return any(at in self._pairing.source for at in worded(self._new.keys, span))

    def _is_bare_edit(self, removed: range, old: bytes, span: range) -> bool:
        new, (is_at_end, is_last) = self._new.text(span), self._place(removed)
        write, size = self._write_around(removed), len(worded(self._new.keys, span))
        start = write.start
        may_be_lost = (start == removed.start and is_at_end) or removed.start >= self._old.placed
        may_be_next = may_be_lost or all(map(is_heading, (old, new)))
        if not size or (may_be_next and likeness.is_anothers(old, new)):
            return False
        # A stale save loses whole writes at the end, and not a line inside one.
        is_inside = bool(self._pairing.used[start]) or (write == removed and not is_at_end)
        is_inside = is_inside and size == len(worded(self._old.keys, removed))
        is_inside = is_inside and not all(self._pairing.had(self._new.keys[b]) for b in span)
        return bool(
            (is_inside and likeness.has_same_ends(old, new))
            or likeness.is_alike(old, new, is_last or not is_at_end)
            or self._is_stale(old, span, b"S")
        )

    def _write_around(self, span: range) -> range:
        roles, held = self._old.roles, self._old.held
        start = max(0, *(roles.rfind(role, 0, span.start + 1) for role in STARTS))
        ends = (at for role in STARTS if (at := roles.find(role, span.stop, held)) >= 0)
        return range(start, min(ends, default=held))

    def _widened(self, removed: range, changed: range) -> Edit:
        """A short write is edited whole, and of a long one the paragraph, so that it holds."""
        old, source = self._write_around(removed), self._pairing.source
        while source.get(changed.stop, -1) in removed:
            changed = range(changed.start, changed.stop + 1)
        if len(old) > MANY or not self._is_whole(old):
            old = self._paragraph_around(removed, old)
        above, below = range(old.start, removed.start), range(removed.stop, old.stop)
        new = range(changed.start - len(above), changed.stop + len(below))
        around = (*new[: len(above)], *new[len(new) - len(below) :]) if len(old) <= MANY else ()
        is_kept = around and [source.get(at) for at in around] == [*above, *below]
        return Edit(old, new) if is_kept else Edit(removed, changed)

    def _paragraph_around(self, span: range, write: range) -> range:
        """With the blank line below it. Only the span, if the write has no paragraphs."""
        near = range(max(write.start, span.start - MANY), min(write.stop, span.stop + MANY))
        ends = [at + 1 for at in near if self._old.keys[at] == diff.BLANK]
        if not ends or self._old.roles[write.start] != BARE:
            return span
        start = max((at for at in ends if at <= span.start), default=write.start)
        return range(start, min((at for at in ends if at >= span.stop), default=write.stop))

    def _is_stale(self, old: bytes, new: range, roles: bytes) -> bool:
        """Whether a stale save has brought back the version before a redaction."""
        if not likeness.is_redacted(old):
            return False
        ids = b"".join(self._known.find(self._new.lines(new), roles) or ())
        return any(lineid.is_tombstone(line.text) for line in self._old.look_up(ids))

    def _replaced_by(self, stretch: range, region: Region) -> range:
        """The bare old lines that stood where the stretch does."""
        pairing, old = self._pairing, self._old
        above = reversed(range(region.new.start, stretch.start))
        known = next((pairing.source[each] for each in above if each in pairing.source), None)
        start = region.old.start if known is None else known + 1
        limit = min(old.held, region.old.stop, start + len(stretch) + SECTION)
        while start < limit and pairing.used[start] and old.keys[start] == diff.BLANK:
            start += 1
        stop = start
        while stop < limit and (not pairing.used[stop] or old.keys[stop] == diff.BLANK):
            if old.roles[stop] == HEADER or (old.roles[stop] in STARTS and stop > start):
                break
            stop += 1
        return range(start, stop)

    def _section(self, stretch: range, region: Region, row: int) -> Edit | None:
        """The section around the stretch, if its heading was written with the lines replaced."""
        pairing, old = self._pairing, self._old

        def opens(index: int) -> bool:
            return pairing.roles[index] != CODE and is_heading(self._new.line(index))

        above = reversed(range(max(region.new.start, stretch.start - SECTION), stretch.start))
        top = next((i for i in above if opens(i) or pairing.roles[i] in STARTS), None)
        first = None if top is None or not opens(top) else pairing.source.get(top)
        if top is None or first is None or old.keys[first] != self._new.keys[top]:
            return None
        if old.roles[first] == HEADER or old.line(first).row != row:
            return None
        below = range(top + 1, min(region.new.stop, top + SECTION))
        stop = next((i for i in below if opens(i) or pairing.roles[i] in STARTS), below.stop)
        span = range(first + 1, min(old.held, first + SECTION))
        ends = (
            index
            for index, line in zip(span, old.written(span), strict=True)
            if old.roles[index] in STARTS or is_heading(line.text) or line.row not in (row, 0)
        )
        section = range(first, next(ends, span.stop))
        return Edit(section, range(top, stop))

    def _undoes_redaction(self, edit: Edit) -> bool:
        """A stale save had put the secret back in this file, and now that text is changed."""
        sent = join_lines(line.text for line in self._old.written(edit.old))
        if not likeness.is_redacted(sent) or likeness.is_redacted(self._new.text(edit.new)):
            return False
        pairs = zip(edit.old, sent.split(b"\n"), diff.keys(sent), strict=False)
        return any(self._old.keys[a] != key for a, line, key in pairs if likeness.is_redacted(line))

    def _add(self, edit: Edit) -> None:
        if self._undoes_redaction(edit):
            self.refusals.add(_ERASED)
            self._pairing.overlay(edit.old, edit.new)
            return
        if self._place(edit.old)[0] or losses.is_newest_at_top(self._old, edit.old):
            self._pairing.guesses.add(Guess.REPLACED)
        for b in edit.new:
            # The diff may have found one of its lines in another text, which the file then lacks.
            if (a := self._pairing.source.pop(b, None)) is not None:
                self._pairing.unsettle(range(a, a + 1), range(b, b + 1))
        self._pairing.settle(edit.old, edit.new)
        self._pairing.source[edit.new[-1]] = edit.old[-1]
        self.found.append(edit)

    def _is_whole(self, span: range) -> bool:
        """Lines that were tidied out of this file are still part of the text elsewhere."""
        roles, first = self._old.roles, self._old.ids_in(span[:1])
        if roles[span.start] != BARE or (span.stop < len(roles) and roles[span.stop] not in STARTS):
            return False
        run = self._old.line(span.start).run
        return all(len(sent) <= len(span) for root, sent in run.messages() if root == first)

    def _place(self, span: range) -> tuple[bool, bool]:
        """Whether nothing below these old lines was kept, and whether nothing stood there."""
        old = self._old
        is_at_end = old.is_end and self._pairing.used.find(1, span.stop, old.held) < 0
        # Nobody is still typing a line that the file has lost.
        is_last = span.start < old.placed and not has_words(old.keys, range(span.stop, old.held))
        return is_at_end, is_at_end and is_last

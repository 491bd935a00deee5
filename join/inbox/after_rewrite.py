"""Finding what a reader has not had, in a file that changed other than by growing. No I/O.

The lines that it has seen are compared with the file as two sequences. Each stretch that differs
is widened to whole messages, and each message in it is old, new or edited.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property
from itertools import accumulate

from tailroom.chat import conflicts, diff, entries, grammar, times, writes
from tailroom.join.inbox import seen, seen_texts
from tailroom.join.inbox.seen import CALLS, GONE, HEADER, LENGTH, TRIMMED
from tailroom.join.inbox.seen_texts import SeenText

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tailroom.chat.grammar import Grammar
    from tailroom.chat.structure import Cut

    # The lines of the old and of the new version that differ.
    Hunk = tuple[range, range]

# Lines to look through for the edge of a message.
_REACH = 500
_MAX_GONE = 20_000
# Nobody is likely to write a line with this many letters twice.
_TELLING = 32
# A text, its new lines, and what it is an edit of.
_Verdict = tuple[SeenText, list[int], SeenText | None]


class Changes:
    """`pieces` are the file's, and `known` the bytes that a bridge says have merely come back.

    With `by_git`, the file may be an older one, or be made of two that both had a message.
    `withheld` are bytes that are no part of the room.
    """

    def __init__(
        self,
        pieces: Iterable[tuple[int, int, bytes]],
        before: array[int],
        room: Grammar,
        calls: seen.Calls,
        known: list[range],
        by_git: bool = False,
        cuts: Iterable[Cut] = (),
        withheld: Iterable[range] = (),
    ) -> None:
        self._room, self._calls, self._known, self._by_git = room, calls, known, by_git
        self._lines: list[bytes] = []
        self._starts, keys = array("Q", [0]), array("Q")
        for start, stop, text in pieces:
            lines = text.split(b"\n")[:-1]
            self._lines += lines
            self._starts.extend(accumulate((len(line) + 1 for line in lines), initial=start))
            del self._starts[-len(lines) - 1]
            self._starts[-1] = stop
            keys += diff.keys(text)
        gone = 2 * bisect_left(range(1, len(before), 2), True, key=lambda at: not before[at] & GONE)
        self._gone, self._old, self._gone_before = before[:gone], before[gone:], gone
        self._headers = Counter(facts & HEADER for facts in self._old[1::2] if facts & HEADER)
        # The bytes that are new or edited, and whether each edit had mentioned the reader.
        self.spans: list[range] = []
        self.edits: list[tuple[range, bool]] = []
        # Where lines were put below an old header, and whether that message now has more.
        self.put_in: dict[int, bool] = {}
        # In file order: a line's number, its rows once it is delivered, and its rows until then.
        self._rows: list[tuple[int, array[int], array[int]]] = []
        self._hidden = set(self._undecided(keys)) if by_git else set()
        for span in withheld:
            self._hidden.update(
                range(*(bisect_left(self._starts, at) for at in (span[0], span.stop)))
            )
        for line in self._hidden:
            self._lines[line], keys[line] = b"", diff.BLANK
        self._replaced = set(self._superseded(cuts, keys))
        self._compare(keys)

    def rows_until(self, offset: int) -> array[int]:
        """What the reader has seen, once all before `offset` is delivered."""
        found = self._gone[-2 * _MAX_GONE :]
        for line, delivered, waiting in self._rows:
            found += delivered if self._starts[line] < offset else waiting
        return found

    def edit_at(self, offset: int) -> tuple[range, bool] | None:
        at = bisect_right(self.edits, offset, key=lambda edit: edit[0].start)
        return self.edits[at - 1] if at and offset in self.edits[at - 1][0] else None

    def _undecided(self, keys: array[int]) -> Iterator[int]:
        """The lines of git's conflicts. One that a message quotes is new with it, or was seen."""
        found = list(conflicts.find([b"\n".join([*self._lines, b""])], keys, self._had))
        same = diff.matches(self._old[::2], keys) if found else []
        for marker, rest in found:
            header = self._header_among(0, range(marker.start)[::-1][:_REACH])
            is_seen = any(j <= marker.start and rest.stop <= j + size for _, j, size in same)
            is_new = header is not None and keys[header] not in self._had
            if not (is_seen or is_new):
                yield from (*marker, *rest)

    def _superseded(self, cuts: Iterable[Cut], keys: array[int]) -> Iterator[int]:
        """Where repeats start, and the old versions of the messages that the reader has had."""
        for cut in (cut for cut in cuts if cut.replaces and cut.offset < self._starts[-1]):
            at = bisect_left(self._starts, cut.offset)
            is_had = self._had.issuperset(keys[at : self._message_end(at)])
            if is_had or not cut.edited:
                yield from (cut.parent, cut.offset) if is_had and not cut.edited else (cut.parent,)

    def _message_end(self, line: int) -> int:
        below = range(line + 1, min(line + _REACH, len(self._lines)))
        return self._header_among(0, below) or below.stop

    @cached_property
    def _had(self) -> set[int]:
        return {diff.BLANK, *self._old[::2], *self._gone[::2]}

    def _compare(self, keys: array[int]) -> None:
        old = self._old
        same = diff.matches(old[::2], keys)
        hunks = list(self._hunks(same, len(keys)))
        judged = [self._paired(*hunk) for hunk in hunks]
        # Blank lines agree anywhere, so they show no place.
        worded = [each for each in same if any(map(LENGTH.__and__, self._facts(each[0], each[2])))]
        top, self._top, _ = worded[0] if worded else (0, 0, 0)
        self._foot = worded[-1][1] + worded[-1][2] if worded else 0
        self._remove([text for _, removed in judged for text in removed], top if worded else -1)
        self._keep_gone([old for verdicts, _ in judged for _, _, old in verdicts if old])
        passed = 0
        for (was, now), (verdicts, _) in zip(hunks, judged, strict=True):
            kept = old[2 * passed : 2 * was.start]
            self._rows.append((now.start, kept, kept))
            for verdict in self._news(verdicts):
                self._note(*verdict)
            passed = was.stop
        self._rows.append((0, old[2 * passed :], old[2 * passed :]))
        left = (self._gone[at : at + 2] for at in range(0, len(self._gone), 2))
        self._gone = array("Q", (word for row in left if row[1] for word in row))

    def _remove(self, texts: list[SeenText], top: int) -> None:
        """`top` is the first old line that is still there."""
        old = self._old
        last = next((at for at in reversed(range(len(old) // 2)) if old[2 * at + 1] & LENGTH), -1)
        # Whether the last line seen is still there.
        self.is_intact = not texts or last not in texts[-1].lines
        # Only the last message is gone, and if it returns it may well be a new one.
        self.may_repeat = len(texts) == 1 and not texts[0].is_timed
        self._pool: dict[int, list[int]] = {}
        for text in texts:
            flags = GONE | (TRIMMED if text.lines.start <= top else 0)
            for key, facts in zip(text.keys, text.facts, strict=True):
                self._gone.extend((key, facts | flags))

    def _keep_gone(self, replaced: list[SeenText]) -> None:
        """What an edit has replaced can come back too."""
        for text in replaced:
            for key, facts in zip(text.keys, text.facts, strict=True):
                self._gone.extend((key, facts | GONE))
        for at in range(0, len(self._gone), 2):
            self._pool.setdefault(self._gone[at], []).append(at + 1)

    def _facts(self, line: int, count: int) -> array[int]:
        return self._old[2 * line + 1 : 2 * (line + min(count, _REACH)) : 2]

    def _hunks(self, same: list[diff.Match], count: int) -> Iterator[Hunk]:
        """What lies between the stretches that agree, from one header to another."""
        a = b = 0
        total = len(self._old) // 2
        for i, j, size in same:
            opens, closes = i == j == 0, (i + size, j + size) == (total, count)
            first = 0 if opens else self._header_among(j, range(min(size, _REACH)))
            last = size if closes else self._header_among(j, range(size)[::-1][:_REACH])
            if not opens and first is None and size <= _REACH and self._header_above(j):
                continue  # It is all inside one message.
            first = first or 0
            if not opens:
                yield range(a, i + first), range(b, j + first)
            last = size if last is None else max(first, last)
            a, b = i + last, j + last
        if (a, b) != (total, count):
            yield range(a, total), range(b, count)

    def _header_among(self, line: int, steps: range) -> int | None:
        return next((step for step in steps if self._head(line + step)), None)

    def _header_above(self, line: int) -> bool:
        return bool(self._headers) and self._header_among(0, range(line)[::-1][:_REACH]) is not None

    def _head(self, line: int) -> grammar.Head | None:
        return self._room.match(self._lines[line].removeprefix(grammar.BOM))

    def _paired(self, was: range, now: range) -> tuple[list[_Verdict], list[SeenText]]:
        """A verdict on each new text, and the removed texts."""
        text = b"".join(line + b"\n" for line in self._lines[now.start : now.stop])
        olds = seen_texts.of_rows(was, self._old, 0)
        news = seen_texts.of_rows(now, seen.rows(text, self._room, self._calls), now.start)
        words = diff.words(text).split(b"\n")
        wholes = (array("q", (hash(tuple(t.keys)) for t in each)) for each in (olds, news))
        verdicts: list[_Verdict] = []
        removed = []
        a = b = 0
        for i, j, size in [*diff.matches(*wholes), (len(olds), len(news), 0)]:
            places, had = seen_texts.rewrapped(olds[a:i], news[b:j], words, now.start)
            kept, repeated = set(places), set[int]()
            by_header: dict[int, list[SeenText]] = {}
            for each in olds[a:i]:
                by_header.setdefault(each.header, []).append(each)
            used = []
            # With text kept below it, a change is no append, and no save that was cut short.
            is_inside = bool(size) or now.stop < len(self._lines)
            rows = seen_texts.in_place(olds[a:i], news[b:j], kept, had) if is_inside else {}
            rows = {
                new: old for new, old in rows.items() if self._is_row(new) or new.resembles(old)
            }
            for each in news[b:j]:
                new = [line for line in each.said if line not in had]
                twins = by_header.get(each.header, []) if each.header else []
                twin = self._earlier_version(each, twins[: seen_texts.LOOK_AHEAD], had, kept)
                is_intact = twin is not None and kept.issuperset(twin.said)
                if twin:
                    twins.remove(twin)
                if not twin or not (new or (is_inside and not is_intact)):
                    twin = rows.get(each)
                used += [twin] if twin else []
                if twin and twin.header:
                    self._note_put_in(each, new, twin)
                has_grown = is_intact and not (new and is_inside and self._is_part(new[0]))
                is_whole = (new or twin) and each.header and not has_grown
                repeated.update(each.said[1:] if is_whole and each.said[0] in new else ())
                verdicts.append((each, each.said if is_whole else new, None if has_grown else twin))
            verdicts += [(each, [], None) for each in news[j : j + size]]
            kept -= {line for line, place in places.items() if place in repeated}
            unused = set(olds[a:i]).difference(used)
            removed += [t.without(kept) for t in olds[a:i] if t in unused and {*t.said} - kept]
            a, b = i + size, j + size
        return verdicts, removed

    def _note_put_in(self, text: SeenText, new: list[int], old: SeenText) -> None:
        had, has_more = {text.keys[0], *old.keys}, len(text.said) > len(old.said)
        added = {line for line, key in zip(text.said, text.keys, strict=True) if key not in had}
        self.put_in |= {self._starts[line]: has_more for line in added.intersection(new)}

    def _is_row(self, text: SeenText) -> bool:
        return entries.ROW.match(self._lines[text.lines.start]) is not None

    def _is_part(self, line: int) -> bool:
        """Whether a line that was put into a message changes it, and does not answer it."""
        return writes.goes_on(self._lines[line - 1], self._lines[line])

    def _earlier_version(
        self, text: SeenText, twins: list[SeenText], had: set[int], kept: set[int]
    ) -> SeenText | None:
        """Of old messages with its header, the one that has grown or been edited into it."""
        for twin in twins:
            if kept.issuperset(twin.said):
                if had.issuperset(text.said[:1]):
                    return twin
            elif text.resembles(twin) or (self._headers[twin.header] == 1 and text.is_timed):
                return twin
        return None

    def _is_dated(self, text: SeenText) -> bool:
        head = self._head(text.lines.start)
        return bool(head and times.moment(times.stamp(grammar.prefix(head)))[0])

    def _news(self, verdicts: list[_Verdict]) -> list[_Verdict]:
        """Without what the reader has had before. A bridge's marker goes with the text below it."""
        found: list[_Verdict] = []
        in_new_entry = False
        for text, new, edited in verdicts:
            line = self._lines[text.lines.start]
            opens = text.header or (entries.ENTRY.match(line) and not line.startswith(b"**"))
            above = found[-1][0] if found and found[-1][1] else None
            marker = self._head(above.said[-1]) if above else None
            is_version = edited or (marker and grammar.rest(marker) == grammar.EDITED)
            is_known = self._is_known(text.lines.start)
            if opens or not in_new_entry or is_known:
                new = [] if not new or self._is_old(text) else new
                new = new if is_version and not is_known else self._unseen(text, new)
            # A new entry with no header comes whole, whatever labels it repeats.
            in_new_entry = bool(new and not (text.header or edited)) if opens else in_new_entry
            if above and not new and grammar.is_marker(marker):
                found[-1] = above, [], None
            found.append((text, new, edited if new else None))
        return found

    def _is_known(self, line: int) -> bool:
        return any(self._starts[line] in span for span in self._known)

    def _is_old(self, text: SeenText) -> bool:
        is_telling = text.is_timed or any(facts & LENGTH > _TELLING for facts in text.facts)
        is_copy = (
            self._by_git and is_telling and self._had.issuperset(self._own_keys(text).values())
        )
        return is_copy or self._starts[text.lines.start] in self._replaced

    def _own_keys(self, text: SeenText) -> dict[int, int]:
        """By line, without a bridge's marker above other lines."""
        is_marked = len(text.said) > 1 and grammar.is_marker(self._head(text.lines.start))
        return dict(zip(text.said[is_marked:], text.keys[is_marked:], strict=True))

    def _unseen(self, text: SeenText, new: list[int]) -> list[int]:
        if self._came_back(text, new):
            return []
        # A bridge may have restored the end of another message below it.
        known = set(filter(self._is_known, new))
        is_restored = len(known) < len(new) and self._came_back(text, sorted(known))
        return [line for line in new if line not in known] if is_restored else new

    def _came_back(self, text: SeenText, new: list[int]) -> bool:
        """Whether lines that were removed have moved or returned, and are not written anew."""
        wanted = Counter(key for line, key in self._own_keys(text).items() if line in new)
        if not wanted or any(len(self._pool.get(key, ())) < count for key, count in wanted.items()):
            return False
        if not self._is_known(new[0]):
            if self._gone[at := self._pool[next(iter(wanted))][-1]] & TRIMMED:
                is_old = (text.is_timed and self._is_dated(text)) or text.lines.start <= self._top
            else:
                is_moved = at > self._gone_before and self._gone[at] & LENGTH > _TELLING
                is_old = text.is_timed or is_moved or new[-1] < self._foot
            if not is_old:
                return False
        for key in wanted.elements():
            self._gone[self._pool[key].pop()] = 0
        return True

    def _note(self, text: SeenText, new: list[int], edited: SeenText | None) -> None:
        lines, nothing = text.lines, array("Q")
        if edited:
            span = range(self._starts[lines.start], self._starts[lines.stop])
            self.edits.append((span, any(facts & CALLS for facts in edited.facts)))
        fresh, said = set(new), set(text.said)
        # Filler goes with the line above it.
        is_new = bool(self.spans) and self.spans[-1].stop == self._starts[lines.start]
        for at, line in enumerate(lines):
            is_new = line in fresh or (is_new and not (line in said or line in self._hidden))
            row = text.rows[2 * at : 2 * at + 2]
            waiting = edited.rows if edited and not at else nothing if is_new else row
            self._rows.append((line, row, waiting))
            if is_new:
                is_next = self.spans and self.spans[-1].stop == self._starts[line]
                start = self.spans.pop().start if is_next else self._starts[line]
                self.spans.append(range(start, self._starts[line + 1]))

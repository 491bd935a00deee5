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

from xxhash import xxh3_64_intdigest

from tailroom.chat import conflicts, diff, grammar, times
from tailroom.join.inbox import seen
from tailroom.join.inbox.seen import CALLS, END, GONE, HEADER, LENGTH, START, TIMED, TRIMMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from tailroom.chat.grammar import Grammar
    from tailroom.chat.structure import Cut

    # The lines of the old and of the new version that differ.
    Hunk = tuple[range, range]

# Lines to look through for the edge of a message, and for where rewrapped text goes on.
_REACH, _LOOK_AHEAD = 500, 8
_MAX_GONE = 20_000
# Nobody is likely to write a line with this many letters twice.
_TELLING = 32


class _Passage:
    """A message, or a line under no header. `said` are those of its `lines` that have words."""

    def __init__(self, lines: range, rows: array[int], first: int = 0) -> None:
        self.lines = lines
        self.rows = rows[2 * (lines.start - first) : 2 * (lines.stop - first)]
        worded = [at for at, facts in enumerate(self.rows[1::2]) if facts & LENGTH]
        self.said = [lines.start + at for at in worded]
        self.keys = [self.rows[2 * at] for at in worded]
        self.facts = [self.rows[2 * at + 1] for at in worded]
        self.header, self.is_timed = self.rows[1] & HEADER, bool(self.rows[1] & TIMED)

    def without(self, lines: set[int]) -> _Passage:
        """What is still in the file cannot come back as well."""
        left = [at for at, line in enumerate(self.said) if line not in lines]
        self.said, self.keys, self.facts = (
            [each[at] for at in left] for each in (self.said, self.keys, self.facts)
        )
        return self

    def resembles(self, other: _Passage) -> bool:
        mine, theirs = ([each for each in text.facts if each & START] for text in (self, other))
        return not set(self.keys[1:]).isdisjoint(other.keys[1:]) or bool(
            mine
            and theirs
            and (not (mine[0] ^ theirs[0]) & START or not (mine[-1] ^ theirs[-1]) & END)
        )


class Changes:
    """`pieces` are the file's, and `known` the bytes that a bridge says have merely come back.

    Nobody typed the `copied` bytes. They may come of merging two files that both had a message.
    """

    def __init__(
        self,
        pieces: Iterable[tuple[int, int, bytes]],
        before: array[int],
        room: Grammar,
        calls: seen.Calls,
        known: list[range],
        copied: Sequence[range] = (),
        cuts: Iterable[Cut] = (),
    ) -> None:
        self._room, self._calls, self._known, self._copied = room, calls, known, copied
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
        self._gone, self._old = before[:gone], before[gone:]
        self._headers = Counter(facts & HEADER for facts in self._old[1::2] if facts & HEADER)
        # The bytes that are new or edited, and whether each edit had mentioned the reader.
        self.spans: list[range] = []
        self.edits: list[tuple[range, bool]] = []
        # In file order: a line's number, its rows once it is delivered, and its rows until then.
        self._rows: list[tuple[int, array[int], array[int]]] = []
        self._hidden = set(self._undecided(keys)) if copied else set()
        for line in self._hidden:
            self._lines[line], keys[line] = b"", diff.BLANK
        # Where the old versions start of the edits that the reader has had.
        edits = ((bisect_left(self._starts, cut.offset), cut.parent) for cut in cuts if cut.edited)
        self._replaced = {old for at, old in edits if at < len(keys) and keys[at] in self._had}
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
        found = list(conflicts.find([b"\n".join([*self._lines, b""])]))
        same = diff.matches(self._old[::2], keys) if found else []
        for marker, rest in found:
            header = self._header_among(0, range(marker.start)[::-1][:_REACH])
            is_seen = any(j <= marker.start and rest.stop <= j + size for _, j, size in same)
            is_new = header is not None and keys[header] not in self._had
            if self._is_in(self._copied, marker.start) and not (is_seen or is_new):
                yield from (*marker, *rest)

    @cached_property
    def _had(self) -> set[int]:
        return {*self._old[::2], *self._gone[::2]}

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
            for text, new, edited in verdicts:
                self._note(text, new if edited else self._unseen(text, new), edited)
            passed = was.stop
        self._rows.append((0, old[2 * passed :], old[2 * passed :]))
        left = (self._gone[at : at + 2] for at in range(0, len(self._gone), 2))
        self._gone = array("Q", (word for row in left if row[1] for word in row))

    def _remove(self, texts: list[_Passage], top: int) -> None:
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

    def _keep_gone(self, replaced: list[_Passage]) -> None:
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

    def _paired(
        self, was: range, now: range
    ) -> tuple[list[tuple[_Passage, list[int], _Passage | None]], list[_Passage]]:
        """Each text with its new lines and what it is an edit of, and the removed texts."""
        text = b"".join(line + b"\n" for line in self._lines[now.start : now.stop])
        olds = _texts(was, self._old, 0)
        news = _texts(now, seen.rows(text, self._room, self._calls), now.start)
        words = diff.words(text).split(b"\n")
        wholes = (array("q", (hash(tuple(t.keys)) for t in each)) for each in (olds, news))
        verdicts: list[tuple[_Passage, list[int], _Passage | None]] = []
        removed = []
        a = b = 0
        for i, j, size in [*diff.matches(*wholes), (len(olds), len(news), 0)]:
            places, had = _rewrapped(olds[a:i], news[b:j], words, now.start)
            kept, repeated = set(places), set[int]()
            by_header: dict[int, list[_Passage]] = {}
            for each in olds[a:i]:
                by_header.setdefault(each.header, []).append(each)
            used = []
            for each in news[b:j]:
                new = [line for line in each.said if line not in had]
                twins = by_header.get(each.header, []) if new and each.header else []
                twin = self._earlier_version(each, twins[:_LOOK_AHEAD], had, kept)
                if twin:
                    twins.remove(twin)
                    used.append(twin)
                has_grown = twin is not None and kept.issuperset(twin.said)
                is_whole = new and each.header and not has_grown
                repeated.update(each.said[1:] if is_whole and each.said[0] in new else ())
                verdicts.append((each, each.said if is_whole else new, None if has_grown else twin))
            verdicts += [(each, [], None) for each in news[j : j + size]]
            kept -= {line for line, place in places.items() if place in repeated}
            unused = set(olds[a:i]).difference(used)
            removed += [t.without(kept) for t in olds[a:i] if t in unused and {*t.said} - kept]
            a, b = i + size, j + size
        return verdicts, removed

    def _earlier_version(
        self, text: _Passage, twins: list[_Passage], had: set[int], kept: set[int]
    ) -> _Passage | None:
        """Of old messages with its header, the one that has grown or been edited into it."""
        for twin in twins:
            if kept.issuperset(twin.said):
                if had.issuperset(text.said[:1]):
                    return twin
            elif text.resembles(twin) or (self._headers[twin.header] == 1 and text.is_timed):
                return twin
        return None

    def _is_dated(self, text: _Passage) -> bool:
        head = self._head(text.lines.start)
        return bool(head and times.moment(times.stamp(grammar.prefix(head)))[0])

    def _is_in(self, spans: Sequence[range], line: int) -> bool:
        return any(self._starts[line] in span for span in spans)

    def _unseen(self, text: _Passage, new: list[int]) -> list[int]:
        if not new or self._came_back(text, new) or self._starts[new[0]] in self._replaced:
            return []
        is_telling = any(facts & LENGTH > _TELLING for facts in text.facts)
        if is_telling and self._is_in(self._copied, new[0]) and self._had.issuperset(text.keys):
            return []
        # A bridge may have restored the end of another message below it.
        known = {line for line in new if self._is_in(self._known, line)}
        is_restored = len(known) < len(new) and self._came_back(text, sorted(known))
        return [line for line in new if line not in known] if is_restored else new

    def _came_back(self, text: _Passage, new: list[int]) -> bool:
        """Whether lines that were removed have moved or returned, and are not written anew."""
        wanted = Counter(key for line, key in zip(text.said, text.keys, strict=True) if line in new)
        if not new or any(len(self._pool.get(key, ())) < count for key, count in wanted.items()):
            return False
        if not self._is_in(self._known, new[0]):
            if self._gone[self._pool[next(iter(wanted))][-1]] & TRIMMED:
                is_old = (text.is_timed and self._is_dated(text)) or text.lines.start <= self._top
            else:
                is_old = text.is_timed or new[-1] < self._foot
            if not is_old:
                return False
        for key in wanted.elements():
            self._gone[self._pool[key].pop()] = 0
        return True

    def _note(self, text: _Passage, new: list[int], edited: _Passage | None) -> None:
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


def _texts(lines: range, rows: array[int], first: int) -> list[_Passage]:
    starts: list[int] = []
    has_header = False
    for line in lines:
        opens = bool(rows[2 * (line - first) + 1] & HEADER)
        if opens or not has_header:
            starts.append(line)
        has_header |= opens
    stops = [*starts[1:], lines.stop]
    return [_Passage(range(*each), rows, first) for each in zip(starts, stops, strict=False)]


def _rewrapped(
    olds: list[_Passage], news: list[_Passage], words: list[bytes], first: int
) -> tuple[dict[int, int], set[int]]:
    """Where each old line's words now start, however they are broken, and the lines they fill."""
    old = [each for text in olds for each in zip(text.said, text.keys, text.facts, strict=True)]
    new = [line for text in news for line in text.said]
    joined = b"".join(words[line - first] for line in new)
    starts = list(accumulate((len(words[line - first]) for line in new), initial=0))
    line_at = {start: index for index, start in enumerate(starts)}

    def run(i: int, at: int) -> tuple[int, int] | None:
        """Where both next end a line together."""
        while i < len(old):
            _, key, facts = old[i]
            if xxh3_64_intdigest(joined[at : at + (facts & LENGTH)]) != key:
                break
            i, at = i + 1, at + (facts & LENGTH)
            if at in line_at:
                return i, line_at[at]
        return None

    kept: dict[int, int] = {}
    had: set[int] = set()
    i = j = 0
    while i < len(old) and j < len(new):
        for start in range(i, i + _LOOK_AHEAD):
            if ends := run(start, starts[j]):
                kept.update((line, new[j]) for line, _, _ in old[start : ends[0]])
                had.update(new[j : ends[1]])
                i, j = ends
                break
        else:
            j += 1
    return kept, had

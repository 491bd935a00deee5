"""Planning what to do about a file that changed other than by growing. No I/O."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress, count, islice
from operator import not_

from tailroom.bridge.mirror.reconcile.known_lines import Catalogue
from tailroom.bridge.mirror.reconcile.pool import Pool
from tailroom.chat import grammar
from tailroom.protocol import lineid
from tailroom.protocol.run import join_lines

_ADDED = -1
# This many of the old file's last lines are no coincidence, however common each is.
_CONVINCING = 3
# The bytes up to which a message might well be written twice.
_SHORT = 40


@dataclass
class Plan:
    # The id of each line of the text. None for a line that is new.
    ids: list[bytes | None]
    # The known lines to append, in order.
    append: list[bytes]


def plan(
    text: bytes,
    previous: list[bytes],
    waiting: list[bytes],
    known: Catalogue,
    synced: bool,
    first_seen: int | None = None,
) -> Plan:
    """Matches the lines of `text` to known ones, first by id and then by their bytes.

    The file held `previous` before, and `waiting` had yet to be appended. A lost tail comes back.
    Lines missing above one that was kept were tidied away, unless the folder is `synced`. Text past
    the offset `first_seen` was written after the rest.
    """
    match = _Matcher(text, previous, waiting, known)
    match.by_id()
    match.by_bytes(synced)
    later = None if first_seen is None else text.count(b"\n", 0, first_seen)
    kept_until = 0 if synced else match.drop_coincidences(later)
    lost = [at for at in range(kept_until, match.wanted) if not match.used[at]]
    return Plan(match.ids(), [match.order[at] for at in lost])


class _Matcher:
    def __init__(
        self, text: bytes, previous: list[bytes], waiting: list[bytes], known: Catalogue
    ) -> None:
        self._known = known
        self._lines = grammar.split(text)
        self._heads = grammar.find_heads(self._lines)
        order = dict.fromkeys(filter(known.text.__contains__, previous))
        self._held = len(order)
        order.update(dict.fromkeys(filter(known.text.__contains__, waiting)))
        self.wanted = len(order)
        order.update(dict.fromkeys(known.text))
        # The file's old lines, then those waiting, then those tidied away earlier.
        self.order = list(order)
        self.used = bytearray(len(order))
        # For each line of the text, its place in that order.
        self._found: list[int | None] = [None] * len(self._lines)
        self._by_digest = Pool((each[: lineid.DIGEST_SIZE], at) for at, each in enumerate(order))
        self._by_bytes: set[int] = set()
        # Headers that look like a known one, and open a new message.
        self._lookalikes: set[int] = set()

    def ids(self) -> list[bytes | None]:
        order = self.order
        return [
            at if at is None else lineid.NO_ID if at == _ADDED else order[at] for at in self._found
        ]

    def by_id(self) -> None:
        order, found, used, pool = self.order, self._found, self.used, self._by_digest
        header, last = None, -1
        for index, (line, head) in enumerate(zip(self._lines, self._heads, strict=True)):
            scope = lineid.ROOM_SCOPE if head or grammar.is_day_divider(line) else header
            at = pool.find(lineid.digest(scope, line), last, used) if scope else None
            if head:
                at = None if at is None else self._by_body(index, at, last)
                header = None if at is None else order[at]
            if at is not None:
                found[index], used[at] = at, True
                last = at if at < self.wanted else last

    def _by_body(self, index: int, at: int, last: int) -> int | None:
        """Headers repeat. Of those like the one at `at`, the one whose message this line opens."""
        header = self.order[at]
        body = self._body(index)
        first = next(body, None)
        if first is None or lineid.digest(header, first) in self._by_digest:
            return at
        keys, known = lineid.keys(join_lines([first, *body])), self._known.body_of(header)
        if 2 * len(set(keys).intersection(known)) >= min(len(set(keys)), len(set(known))):
            return at
        twin = self._by_opening.find((header[: lineid.DIGEST_SIZE], keys[0]), last, self.used)
        if twin is None and self._is_edit(index, at):
            return at
        self._lookalikes.add(index)
        return twin

    def _body(self, index: int) -> Iterator[bytes]:
        return filter(
            grammar.is_telling, map(self._lines.__getitem__, grammar.below(self._heads, index))
        )

    @cached_property
    def _by_opening(self) -> Pool:
        """Repeated headers, by their digest and the first line of their body."""
        digests = (each[: lineid.DIGEST_SIZE] for each in self.order)
        return Pool(
            ((digest, body[0]), at)
            for at, digest in enumerate(digests)
            if self._by_digest.is_repeated(digest) and (body := self._known.body_of(self.order[at]))
        )

    def _is_edit(self, index: int, at: int) -> bool:
        """Whether a message with a new body stands just where the old one did."""
        head = self._heads[index]
        if head and grammar.is_mute(head):
            return False
        end = max(grammar.below(self._heads, index), default=index) + 1
        here = self._lines[end : end + 1]
        later = (self.order[each] for each in range(at + 1, self._held))
        there = islice((each for each in later if self._known.header_of(each) == each), 1)
        return [lineid.digest(lineid.ROOM_SCOPE, each) for each in here] == [
            each[: lineid.DIGEST_SIZE] for each in there
        ]

    def by_bytes(self, synced: bool) -> None:
        unmatched = [index for index, at in enumerate(self._found) if at is None]
        if not unmatched:
            return
        left = list(compress(count(), map(not_, self.used)))
        texts = join_lines(self._known.text[self.order[at]] for at in left)
        key_at = dict(zip(left, lineid.keys(texts), strict=True))
        found_keys = lineid.keys(join_lines(map(self._lines.__getitem__, unmatched)))
        keys = dict(zip(unmatched, found_keys, strict=True))
        self._pass(keys, key_at, lambda _: True, under_new=False)
        # A new message's blank lines and fences are its own, not those of a lost message.
        missing = {self.order[at] for at in left if not self.used[at]}

        def is_loose(at: int) -> bool:
            arrived = synced or self._held <= at < self.wanted
            return arrived and self._known.header_of(self.order[at]) not in missing

        self._pass(keys, key_at, is_loose, under_new=True)

    def _pass(
        self,
        keys: dict[int, int],
        key_at: dict[int, int],
        usable: Callable[[int], bool],
        under_new: bool,
    ) -> None:
        """`keys` are those of the text's lines that no id matched, and `key_at` of known ones."""
        found, used, heads = self._found, self.used, self._heads
        keys = {index: key for index, key in keys.items() if found[index] is None}
        open_keys = set(keys.values())
        pool = Pool(
            (key, at)
            for at, key in key_at.items()
            if key in open_keys and not used[at] and usable(at)
        )
        in_new, last, done = False, -1, 0
        for index, key in keys.items():
            above, done = range(index - 1, done - 1, -1), index
            in_new = next((found[each] is None for each in above if heads[each]), in_new)
            places = (found[each] for each in above)
            last = next((at for at in places if at is not None and 0 <= at < self.wanted), last)
            if grammar.is_added(heads[index]):
                found[index] = _ADDED
            elif index in self._lookalikes:
                continue
            elif not under_new if heads[index] else in_new == under_new:
                # The next old line in order fits anywhere: a header was put in above it.
                follows = key_at.get(last + 1) == key and not used[last + 1]
                is_next = follows and last + 1 < self.wanted
                at = last + 1 if is_next else pool.find(key, last, used)
                if at is not None:
                    found[index], used[at] = at, True
                    self._by_bytes.add(index)

    def drop_coincidences(self, later: int | None) -> int:
        """Returns the place in the old order up to which the file surely kept lines.

        Past that, a common line such as `ok` is a new one and not its lost twin: in doubt, a line
        is doubled rather than lost.
        """
        kept_until = sure_until = 0
        doubtful: list[tuple[list[int], range]] = []
        new_above = [0, *accumulate(at is None for at in self._found)]
        for stretch, places in self._stretches(later):
            in_time = later is None or stretch[0] < later
            plain = in_time and not doubtful and new_above[stretch[0]] == new_above[sure_until]
            resumes = places.start == kept_until
            # The old text goes on as it was, or lines were only put in.
            unbroken = resumes and (plain or (in_time and places.stop == self._held))
            if unbroken or self._is_convincing(stretch, places, resumes, plain):
                doubtful.clear()
                sure_until = stretch[-1] + 1
                if places.start < self._held:
                    kept_until = max(kept_until, min(places.stop, self._held))
            elif places.start >= kept_until and not self._held <= places.start < self.wanted:
                doubtful.append((stretch, places))
        for stretch, places in doubtful:
            for index, at in zip(stretch, places, strict=True):
                self._found[index], self.used[at] = None, False
        return kept_until

    def _stretches(self, later: int | None) -> Iterator[tuple[list[int], range]]:
        """Matched lines that follow each other both in the text and in the old order."""
        stretch: list[int] = []
        stop = 0
        for index, at in enumerate([*self._found, None]):
            if at == _ADDED:
                continue
            if stretch and (at != stop or index == later):
                yield stretch, range(stop - len(stretch), stop)
                stretch = []
            if at is not None:
                stretch.append(index)
                stop = at + 1

    def _is_convincing(self, stretch: list[int], places: range, resumes: bool, plain: bool) -> bool:
        """`plain` says that it comes with nothing new above it, since the last sure stretch."""
        finishes = places.stop == self._held
        telling = 0
        for index, at in zip(stretch, places, strict=True):
            line, line_id = self._lines[index], self.order[at]
            # A body that matched through its header counts with that header.
            head = self._heads[index]
            if head or (index in self._by_bytes and grammar.is_telling(line)):
                telling += 1
                common = self._is_common(index, line_id)
                # With no time on it, a short message is as easily repeated as bare text.
                stands_out = head and (head.lastgroup != "initials" or len(line) > _SHORT)
                placed = stands_out or len(stretch) > 1 or resumes or finishes or at >= self._held
                if (placed and not common) or (telling == _CONVINCING and plain and finishes):
                    return True
        return False

    def _is_common(self, index: int, line_id: bytes) -> bool:
        """Whether the room has had that line twice or, for a header, that opening of a message."""
        digest, number = line_id[: lineid.DIGEST_SIZE], line_id[lineid.DIGEST_SIZE :]
        if not any(number) and not self._by_digest.is_repeated(digest):
            return False
        known = self._known.body_of(line_id)[:1]
        if not known or known != lineid.keys(join_lines(islice(self._body(index), 1))):
            return True
        return self._by_opening.is_repeated((digest, known[0]))

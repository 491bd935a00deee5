"""Planning what to do about a file that changed other than by growing. No I/O."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from tailroom import lineid
from tailroom.chat import grammar
from tailroom.wire import Run, join_lines


class Catalogue:
    """Known lines by id."""

    def __init__(self, runs: Iterable[Run], without: set[bytes]) -> None:
        self.text: dict[bytes, bytes] = {}
        self._run: dict[bytes, Run] = {}
        self._headers: dict[bytes, bytes] = {}
        for run in runs:
            ids = run.line_ids()
            if not without.issuperset(ids):
                self.text.update(zip(ids, run.lines(), strict=True))
                self._run.update(dict.fromkeys(ids, run))
        for line_id in (self.text.keys() & without) | {lineid.NO_ID}:
            self.text.pop(line_id, None)

    def header_of(self, line_id: bytes) -> bytes:
        """The id of the header that the line was written with. Empty for bare text."""
        if line_id not in self._headers:
            self._headers.update(headers_in(self._run[line_id]))
        return self._headers[line_id]

    def runs_of(self, ids: list[bytes]) -> Iterator[Run]:
        """These lines, in runs of a size to append at once."""

        def part(numbered: tuple[int, bytes]) -> tuple[int, str]:
            return numbered[0] // 8192, self._run[numbered[1]].by

        for (_, guest), group in groupby(enumerate(ids), part):
            chosen = [line_id for _, line_id in group]
            yield Run(b"".join(chosen), join_lines(map(self.text.__getitem__, chosen)), guest)


def headers_in(run: Run) -> Iterator[tuple[bytes, bytes]]:
    """Each line's id, with that of the header at or above it in the run."""
    header = b""
    for line_id, head in zip(
        run.line_ids(), grammar.find_heads(grammar.split(run.text)), strict=True
    ):
        header = line_id if head else header
        yield line_id, header


@dataclass
class Plan:
    # The id of each line of the text. None for a line that is new.
    ids: list[bytes | None]
    # The known lines to append, in order.
    append: list[bytes]


def plan(
    text: bytes, previous: list[bytes], waiting: list[bytes], known: Catalogue, synced: bool
) -> Plan:
    """Matches the lines of `text` to known ones, first by id and then by their bytes.

    The file held `previous` before, and `waiting` had yet to be appended. A lost tail comes back.
    Lines missing above one that was kept were tidied away, unless the folder is `synced`.
    """
    match = _Matcher(text, previous, waiting, known)
    match.by_id()
    match.by_bytes(synced)
    kept_until = 0 if synced else match.last_kept() + 1
    lost = [at for at in range(kept_until, match.wanted) if not match.used[at]]
    return Plan(match.ids(), [match.order[at] for at in lost])


class _Pool:
    """Positions by key. Of several with one key, the next in order is preferred."""

    def __init__(self, entries: Iterable[tuple[Hashable, int]]) -> None:
        self._single: dict[Hashable, int] = {}
        self._several: dict[Hashable, tuple[deque[int], deque[int]]] = {}
        for key, at in entries:
            if (first := self._single.setdefault(key, at)) != at:
                if key not in self._several:
                    self._several[key] = (deque([first]), deque())
                self._several[key][0].append(at)

    def take(self, key: Hashable, after: int) -> int | None:
        if key not in self._several:
            return self._single.pop(key, None)
        ahead, passed = self._several[key]
        while ahead and ahead[0] < after:
            passed.append(ahead.popleft())
        return ahead.popleft() if ahead else passed.popleft() if passed else None


_ADDED = -1


class _Matcher:
    def __init__(
        self, text: bytes, previous: list[bytes], waiting: list[bytes], known: Catalogue
    ) -> None:
        self._text, self._known = text, known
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
        self._found: list[int | None] = [None] * len(self._lines)
        self._sure: list[int] = []

    def ids(self) -> list[bytes | None]:
        order = self.order
        return [
            at if at is None else lineid.NO_ID if at == _ADDED else order[at] for at in self._found
        ]

    def last_kept(self) -> int:
        return max((at for at in self._sure if at < self._held), default=-1)

    def by_id(self) -> None:
        order, found, used = self.order, self._found, self.used
        pool = _Pool((line_id[: lineid.DIGEST_SIZE], at) for at, line_id in enumerate(order))
        header, last = None, -1
        for index, (line, head) in enumerate(zip(self._lines, self._heads, strict=True)):
            scope = lineid.ROOM_SCOPE if head or grammar.is_day_divider(line) else header
            at = pool.take(lineid.digest(scope, line), last) if scope else None
            if head:
                header = None if at is None else order[at]
            if at is not None:
                found[index], used[at] = at, True
                last = at if at < self.wanted else last
                self._sure.append(at)

    def by_bytes(self, synced: bool) -> None:
        if None not in self._found:
            return
        left = [at for at, used in enumerate(self.used) if not used]
        texts = join_lines(self._known.text[self.order[at]] for at in left)
        key_at = dict(zip(left, lineid.keys(texts), strict=True))
        keys = lineid.keys(self._text)
        self._pass(keys, key_at, lambda _: True, under_new=False)
        # A new message's blank lines and fences are its own, not those of a lost message.
        missing = {self.order[at] for at in left if not self.used[at]}

        def is_loose(at: int) -> bool:
            arrived = synced or self._held <= at < self.wanted
            return arrived and self._known.header_of(self.order[at]) not in missing

        self._pass(keys, key_at, is_loose, under_new=True)

    def _pass(
        self,
        keys: list[int],
        key_at: dict[int, int],
        usable: Callable[[int], bool],
        under_new: bool,
    ) -> None:
        found, used = self._found, self.used
        open_keys = {key for key, at in zip(keys, found, strict=True) if at is None}
        pool = _Pool(
            (key, at)
            for at, key in key_at.items()
            if key in open_keys and not used[at] and usable(at)
        )
        in_new, last = False, -1
        for index, head in enumerate(self._heads):
            at = found[index]
            if at is None and grammar.is_added(head):
                at = found[index] = _ADDED
            elif at is None and (not under_new if head else in_new == under_new):
                # The next old line in order fits anywhere: a header was put in above it.
                follows = key_at.get(last + 1) == keys[index] and not used[last + 1]
                at = last + 1 if follows and last + 1 < self.wanted else None
                while at is None and (at := pool.take(keys[index], last)) is not None and used[at]:
                    at = None
                if at is not None:
                    found[index], used[at] = at, True
                    self._note_if_sure(index, at)
            if head:
                in_new = at is None
            if at is not None and 0 <= at < self.wanted:
                last = at

    def _note_if_sure(self, index: int, at: int) -> None:
        """Text that could be anyone's, or that stands alone, says nothing of what was kept."""
        line = self._lines[index]
        in_company = (index > 0 and self._found[index - 1] is not None) or at == self._held - 1
        if in_company and not grammar.is_inert(line) and not grammar.is_fence(line):
            self._sure.append(at)


def loose_lines(run: Run, unsettled: set[bytes]) -> list[tuple[bytes, int]]:
    """The id and key of each unsettled line that has no unsettled header to tell it apart.

    Two machines that both came by such a line may have given it different ids.
    """
    return [
        (line_id, key)
        for (line_id, header), key in zip(headers_in(run), lineid.keys(run.text), strict=True)
        if line_id in unsettled and header not in unsettled
    ]


def pair_twins(
    ours: list[tuple[Run, set[bytes]]], theirs: list[tuple[Run, set[bytes]]]
) -> dict[bytes, bytes]:
    """For lines of ours that have arrived as theirs, their id by ours.

    Two people's identical bare lines stay two, so one side must have found its line in a file.
    """
    pools: dict[tuple[int, bool], deque[bytes]] = {}
    for run, unsettled in ours:
        for line_id, key in loose_lines(run, unsettled):
            pools.setdefault((key, run.found), deque()).append(line_id)
    pairs = {}
    for run, unsettled in theirs if pools else ():
        for line_id, key in loose_lines(run, unsettled):
            if pool := pools.get((key, True)) or (run.found and pools.get((key, False))):
                pairs[pool.popleft()] = line_id
    return pairs

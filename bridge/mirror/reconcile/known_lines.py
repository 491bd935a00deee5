"""Recognising lines that the room has had, from their text alone. No I/O.

A line's id is a digest and a count, so its candidates can be worked out and tried.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import chain

from tailroom.bridge.mirror import erased_words
from tailroom.chat import diff, grammar
from tailroom.chat.structure import HEADER
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE, IdSet

_GAP = 1


class KnownLines:
    """`in_file` gives the ids that the file has, or is about to get."""

    def __init__(
        self,
        known: IdSet,
        in_file: Callable[[], bytes],
        tombstones: Callable[[], list[bytes]],
        words: Callable[[], dict[int, list[bytes]]],
        guests: Iterable[str],
    ) -> None:
        self._words = cache(words)
        self._known, self._load_in_file, self._load_tombstones = known, in_file, tombstones
        self._scopes = [lineid.seat_scope(name) for name in ("", *sorted(guests))]
        self._free: dict[bytes, list[bytes]] = {}
        self._claimed: set[bytes] = set()
        self._lookups = 0

    def claim(self, ids: list[bytes]) -> None:
        self._claimed.update(ids)

    def release(self, ids: list[bytes]) -> None:
        self._claimed.difference_update(ids)

    def is_erased(self, line: bytes) -> bool:
        """Whether the room has dropped such a line, with an old version or a forgotten message."""
        is_exact = diff.exact_keys(line + b"\n")[0] in self._erased
        return is_exact or diff.keys(line + b"\n")[0] in self._words()

    def has_erased_secret(self, lines: list[bytes], besides: bytes) -> bool:
        """Whether they have a word like a key that such a line had, and the other text has not."""
        found = {*erased_words.secrets_in(b" ".join(lines))} - {*erased_words.secrets_in(besides)}
        return not found.isdisjoint(self._words()) if found else False

    @property
    def has_erased(self) -> bool:
        return bool(self._erased)

    @cached_property
    def _erased(self) -> set[int]:
        return set(map(lineid.key_in, filter(lineid.is_tombstone, self._load_tombstones())))

    def find(self, lines: list[bytes], roles: bytes, again: bool = False) -> list[bytes] | None:
        """The ids of a message, or of bare text, if all that it says is known and not in the file.

        With `again`, it may be in the file.
        """
        if roles[0] != HEADER:
            return self._body(lines, None, again)
        for header in self._candidates(lineid.ROOM_SCOPE, lines[0], again):
            if (body := self._body(lines[1:], header, again)) is not None:
                return [header, *body]
        return None

    def _body(self, lines: list[bytes], header: bytes | None, again: bool) -> list[bytes] | None:
        ids: dict[bytes, None] = {}
        found = []
        for line, key in zip(lines, diff.keys(b"\n".join([*lines, b""])), strict=True):
            scopes = (
                [lineid.ROOM_SCOPE] if grammar.is_day_divider(line) else [header, *self._scopes]
            )
            candidates = (
                each
                for scope in (scopes[:1] if key == diff.BLANK else scopes)
                for each in (self._candidates(scope, line, again) if scope else ())
                if each not in ids
            )
            found.append(next(candidates, lineid.NO_ID))
            if found[-1] == lineid.NO_ID and key != diff.BLANK:
                return None
            ids[found[-1]] = None
        return found

    def _candidates(self, scope: bytes, line: bytes, again: bool) -> Iterable[bytes]:
        digest = lineid.digest(scope, line)
        known = chain(self._numbered(digest), self._restyled(line))
        if again:
            return known
        if digest not in self._free:
            self._free[digest] = [each for each in known if not self._is_in_file(each)]
        return (each for each in self._free[digest] if each not in self._claimed)

    def _restyled(self, line: bytes) -> Iterator[bytes]:
        """Erased lines with the same words."""
        if words := self._words():
            yield from words.get(diff.keys(line + b"\n")[0], ())

    def _numbered(self, digest: bytes) -> Iterator[bytes]:
        """A line that was edited before it was sent leaves a gap in the count."""
        n, stop = 0, _GAP + 1
        while n < stop:
            if (line_id := digest + n.to_bytes(ID_SIZE - len(digest))) in self._known:
                yield line_id
                stop = n + _GAP + 2
            n += 1

    def _is_in_file(self, line_id: bytes) -> bool:
        self._lookups += 1
        self._in_file.expect(self._lookups)
        return line_id in self._in_file

    @cached_property
    def _in_file(self) -> IdSet:
        return IdSet(self._load_in_file())

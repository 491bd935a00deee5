"""A set of line ids at a quarter of the memory of a `set`."""

import asyncio
import os
import struct
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat
from operator import itemgetter

from xxhash import xxh3_64_intdigest

ID_SIZE = 12
_FIRST_SLOTS, _MANY_SLOTS, _MAX_LOAD = 1 << 8, 1 << 20, 0.6
# The slots of an outgrown table that are moved for each id that comes.
_SLOTS_AN_ID = 32
_BATCH = 2048
_INDEX_STEP = _BATCH * ID_SIZE
# Secret, so that nobody can choose ids that crowd one part of the table.
_SEED = int.from_bytes(os.urandom(8))
_unpack_many = struct.Struct(f"{ID_SIZE}s" * 256)


def unpack(packed: bytes) -> list[bytes]:
    whole = len(packed) - len(packed) % _unpack_many.size
    ids: list[bytes] = []
    for at in range(0, whole, _unpack_many.size):
        ids += _unpack_many.unpack_from(packed, at)
    return ids + [packed[at : at + ID_SIZE] for at in range(whole, len(packed), ID_SIZE)]


class IdSet:
    """A flat table of each id's 64-bit hash, which is no likelier to collide than its digest.

    Nothing here pauses for long. The ids given at the start are searched as one string until they
    are indexed, and a table that was outgrown is emptied into the next as more ids come.
    """

    def __init__(self, packed: bytes = b"") -> None:
        self._count = len(packed) // ID_SIZE
        self._backlog = bytearray(packed)
        self._table = _empty_table(self._count)
        self._outgrown, self._moved = array("Q"), 0

    def __contains__(self, line_id: bytes) -> bool:
        return _holds(self._table, line_id) or self._is_unindexed(line_id)

    def add(self, line_id: bytes) -> bool:
        """Whether the id was new."""
        return self.add_all([line_id])[0]

    def add_all(self, line_ids: Sequence[bytes]) -> list[bool]:
        """Whether each id was new."""
        if self._count + len(line_ids) > _MAX_LOAD * len(self._table):
            self._move(len(self._outgrown))
            self._outgrown, self._table = self._table, _empty_table(self._count + len(line_ids))
        self._move(_SLOTS_AN_ID * len(line_ids))
        self.expect(len(line_ids))
        new = self._insert(_keys(line_ids))
        if self._backlog or self._outgrown:
            pairs = zip(new, line_ids, strict=True)
            new = [fits and not self._is_unindexed(each) for fits, each in pairs]
        self._count += new.count(True)
        return new

    def expect(self, lookups: int) -> None:
        """Indexes ahead of a batch, if that is cheaper than searching for each id."""
        while lookups > 32 and self._backlog:
            self._index_some()

    async def warm(self) -> None:
        """Indexes in the background, with pauses in which a connection can get going."""
        while self._backlog:
            self._index_some()
            await asyncio.sleep(0.002)

    def _is_unindexed(self, line_id: bytes) -> bool:
        # `rfind` compares an id's random first byte first. `in` is twice as slow.
        return self._backlog.rfind(line_id) >= 0 or _holds(self._outgrown, line_id)

    def _move(self, slots: int) -> None:
        if self._outgrown:
            self._insert(filter(None, self._outgrown[self._moved : self._moved + slots]))
            self._moved += slots
            if self._moved >= len(self._outgrown):
                self._outgrown, self._moved = array("Q"), 0

    def _index_some(self) -> None:
        self._insert(_keys(unpack(bytes(self._backlog[-_INDEX_STEP:]))))
        del self._backlog[-_INDEX_STEP:]

    def _insert(self, keys: Iterator[int]) -> list[bool]:
        table, mask = self._table, len(self._table) - 1
        first_bytes, new = memoryview(table).cast("B")[:: table.itemsize], []
        while batch := list(islice(keys, _BATCH)):
            slots = [key & mask for key in batch]
            # Only to fill the cache: in one tight loop, the waits for memory overlap.
            itemgetter(*slots)(first_bytes)
            for key, slot in zip(batch, slots, strict=True):
                while found := table[slot]:
                    if found == key:
                        new.append(False)
                        break
                    slot -= 1  # A negative index goes round to the end.
                else:
                    table[slot] = key
                    new.append(True)
        return new


def _keys(line_ids: Iterable[bytes]) -> Iterator[int]:
    return map(xxh3_64_intdigest, line_ids, repeat(_SEED))


def _holds(table: "array[int]", line_id: bytes) -> bool:
    if not table:
        return False
    key = xxh3_64_intdigest(line_id, _SEED)
    slot = key % len(table)
    while (found := table[slot]) and found != key:
        slot -= 1
    return found == key


def _empty_table(count: int) -> "array[int]":
    slots = _FIRST_SLOTS
    while count > _MAX_LOAD * slots:
        slots *= 4 if slots < _MANY_SLOTS else 2
    return array("Q", [0]) * slots

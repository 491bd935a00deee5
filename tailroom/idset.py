"""A set of line ids at a fifth of the memory of a `set`."""

import asyncio
import struct
from collections.abc import Sequence

ID_SIZE = 12
_FIRST_BUCKETS, _GROWTH, _PER_BUCKET = 256, 128, 48
_INDEX_STEP = 2048 * ID_SIZE
_unpack_many = struct.Struct(f"{ID_SIZE}s" * 256)


def unpack(packed: bytes) -> list[bytes]:
    whole = len(packed) - len(packed) % _unpack_many.size
    ids: list[bytes] = []
    for at in range(0, whole, _unpack_many.size):
        ids += _unpack_many.unpack_from(packed, at)
    return ids + [packed[at : at + ID_SIZE] for at in range(whole, len(packed), ID_SIZE)]


class IdSet:
    """Ids, concatenated in buckets. Those given at the start are searched as one string until
    they are indexed, so that a large room is usable as soon as it is read.

    Searches use `rfind`, which compares an id's random first byte first. `in` is twice as slow.
    """

    def __init__(self, packed: bytes = b"") -> None:
        self._count = len(packed) // ID_SIZE
        self._start_over(packed)

    def __contains__(self, line_id: bytes) -> bool:
        bucket = self._buckets[hash(line_id) & self._mask]
        return bucket.rfind(line_id) >= 0 or self._backlog.rfind(line_id) >= 0

    def add(self, line_id: bytes) -> bool:
        """Whether the id was new."""
        return self.add_all([line_id])[0]

    def add_all(self, line_ids: Sequence[bytes]) -> list[bool]:
        """Whether each id was new."""
        if self._count + len(line_ids) > _PER_BUCKET * len(self._buckets):
            self._start_over(b"".join([*self._buckets, self._backlog]), len(line_ids))
            self._index_all()
        self.expect(len(line_ids))
        buckets, mask, backlog = self._buckets, self._mask, self._backlog
        new = []
        for line_id in line_ids:
            slot = hash(line_id) & mask
            bucket = buckets[slot]
            if bucket.rfind(line_id) < 0 and not (backlog and backlog.rfind(line_id) >= 0):
                buckets[slot] = bucket + line_id
                new.append(True)
            else:
                new.append(False)
        self._count += new.count(True)
        return new

    def expect(self, lookups: int) -> None:
        """Indexes ahead of a batch, if that is cheaper than searching for each id."""
        if lookups > 32:
            self._index_all()

    async def warm(self) -> None:
        """Indexes in the background, with pauses in which a connection can get going."""
        while self._backlog:
            self._index_some()
            await asyncio.sleep(0.002)

    def _start_over(self, packed: bytes, coming: int = 0) -> None:
        size = _FIRST_BUCKETS
        while self._count + coming > _PER_BUCKET * size:
            size *= _GROWTH if size == _FIRST_BUCKETS else 8
        self._buckets, self._mask, self._backlog = [b""] * size, size - 1, bytearray(packed)

    def _index_all(self) -> None:
        while self._backlog:
            self._index_some()

    def _index_some(self) -> None:
        buckets, mask = self._buckets, self._mask
        for line_id in unpack(bytes(self._backlog[-_INDEX_STEP:])):
            buckets[hash(line_id) & mask] += line_id
        del self._backlog[-_INDEX_STEP:]

"""A set of line ids at a fifth of the memory of a `set`."""

import asyncio
from collections.abc import Iterable

ID_SIZE = 12
_BUCKETS = 0xFFFF
_INDEX_STEP = 2048 * ID_SIZE


def unpack(packed: bytes) -> list[bytes]:
    return [packed[at : at + ID_SIZE] for at in range(0, len(packed), ID_SIZE)]


class IdSet:
    """Ids, concatenated in buckets. Those given at the start are searched as one string until
    they are indexed, so that a large room is usable as soon as it is read."""

    def __init__(self, packed: bytes = b"") -> None:
        self._buckets: dict[int, bytes] = {}
        self._backlog = bytearray(packed)

    def __contains__(self, line_id: bytes) -> bool:
        if line_id in self._buckets.get(hash(line_id) & _BUCKETS, b""):
            return True
        return line_id in self._backlog

    def add(self, line_id: bytes) -> bool:
        """Whether the id was new."""
        slot = hash(line_id) & _BUCKETS
        bucket = self._buckets.get(slot, b"")
        if line_id in bucket or (self._backlog and line_id in self._backlog):
            return False
        self._buckets[slot] = bucket + line_id
        return True

    def expect(self, lookups: int) -> None:
        """Indexes ahead of a batch, as far as that is cheaper than searching for each id."""
        if lookups > 32:
            while self._backlog:
                self._index_some()

    def add_all(self, line_ids: list[bytes]) -> list[bool]:
        self.expect(len(line_ids))
        return list(map(self.add, line_ids))

    async def warm(self) -> None:
        """Indexes in the background."""
        while self._backlog:
            self._index_some()
            await asyncio.sleep(0)

    def _index_some(self) -> None:
        self._insert(unpack(bytes(self._backlog[-_INDEX_STEP:])))
        del self._backlog[-_INDEX_STEP:]

    def _insert(self, line_ids: Iterable[bytes]) -> None:
        buckets = self._buckets
        for line_id in line_ids:
            slot = hash(line_id) & _BUCKETS
            buckets[slot] = buckets.get(slot, b"") + line_id

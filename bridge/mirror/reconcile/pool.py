"""Places in an order, by key, each of which can be taken once."""

from collections import deque
from collections.abc import Hashable, Iterable


class Pool:
    """Of several places with one key, the next in order is preferred."""

    def __init__(self, entries: Iterable[tuple[Hashable, int]]) -> None:
        self._single: dict[Hashable, int] = {}
        self._several: dict[Hashable, tuple[deque[int], deque[int]]] = {}
        for key, at in entries:
            if (first := self._single.setdefault(key, at)) != at:
                if key not in self._several:
                    self._several[key] = (deque([first]), deque())
                self._several[key][0].append(at)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._single

    def is_repeated(self, key: Hashable) -> bool:
        return key in self._several

    def find(self, key: Hashable, after: int, used: bytearray) -> int | None:
        """A place that is not `used`. It is offered again until the caller marks it."""
        if key not in self._several:
            at = self._single.get(key)
            return None if at is None or used[at] else at
        ahead, passed = self._several[key]
        while ahead and (ahead[0] < after or used[ahead[0]]):
            passed.append(ahead.popleft())
        while passed and used[passed[0]]:
            passed.popleft()
        return ahead[0] if ahead else passed[0] if passed else None

"""Taking a few lines out of long texts again and again, without splitting them each time."""

from array import array
from functools import cached_property

from xxhash import xxh3_64_intdigest

from tailroom.chat import structure


class IndexedLines:
    """A text of whole lines. Where each starts is kept in `known`, which may outlive the text."""

    def __init__(self, text: bytes, known: "dict[int, array[int]]") -> None:
        self._text, self._known = text, known

    @cached_property
    def starts(self) -> "array[int]":
        if (key := xxh3_64_intdigest(self._text)) not in self._known:
            self._known[key] = array("I", structure.offsets(self._text, 0))
        return self._known[key]

    def __getitem__(self, index: int) -> bytes:
        return self.text(index, index + 1)[:-1]

    def text(self, start: int, stop: int) -> bytes:
        last = len(self.starts) - 1
        return self._text[self.starts[min(start, last)] : self.starts[min(stop, last)]]

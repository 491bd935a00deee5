"""Taking a long text a piece at a time, each ending between messages. No I/O."""

from collections.abc import Callable, Iterator

from tailroom.chat import grammar

# Up to this much new text crosses as one run, so that the lines of one write stay together.
TOGETHER = 1 << 20


def first(read: Callable[[int, int], bytes], start: int, end: int, size: int) -> bytes:
    """Complete lines from `start`: about `size` bytes, or more to finish a message."""
    while True:
        text = read(start, min(end, start + size))
        lines = text[: text.rfind(b"\n") + 1]
        if start + size >= end:
            return lines
        if cut := _last_boundary(lines):
            return lines[:cut]
        if lines and size >= TOGETHER:
            return lines
        size *= 2


def of(text: bytes, size: int) -> Iterator[bytes]:
    start = 0
    while piece := first(lambda begin, stop: text[begin:stop], start, len(text), size):
        yield piece
        start += len(piece)


def _last_boundary(text: bytes) -> int:
    """The offset of the last header that is surely not quoted, or 0."""
    if not grammar.has_fence(text):
        end = len(text)
        while end > 0:
            end, stop = text.rfind(b"\n", 0, end - 1) + 1, end
            if grammar.HEADER.match(text, end, stop):
                return end
        return 0
    cut = offset = 0
    heads = grammar.find_heads(grammar.split(text))
    for line, head in zip(text.split(b"\n"), heads, strict=False):
        if offset > len(text) - grammar.MAX_QUOTE:
            break
        cut = offset if head else cut
        offset += len(line) + 1
    return cut

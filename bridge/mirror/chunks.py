"""Taking a long text a piece at a time, each ending between messages. No I/O."""

from collections.abc import Callable, Iterator

from tailroom.chat import grammar, structure
from tailroom.chat.grammar import Grammar

# Up to this much new text crosses as one run, so that the lines of one write stay together.
TOGETHER = 1 << 20


def first(
    read: Callable[[int, int], bytes], start: int, end: int, size: int, room: Grammar
) -> bytes:
    """Complete lines from `start`: about `size` bytes, or more to finish a message.

    Nothing if the first line is unfinished, or far over the limit.
    """
    while True:
        text = read(start, min(end, start + size))
        lines = text[: text.rfind(b"\n") + 1]
        if start + size >= end:
            return lines
        if cut := _last_boundary(lines, room):
            return lines[:cut]
        if size >= TOGETHER and (lines or size > grammar.MAX_LINE):
            return lines
        size *= 2


def of(text: bytes, size: int, room: Grammar) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        piece = first(lambda begin, stop: text[begin:stop], start, len(text), size, room)
        yield (piece := piece or text[start : text.index(b"\n", start) + 1])
        start += len(piece)


def _last_boundary(text: bytes, room: Grammar) -> int:
    """The offset of the last header that is surely not quoted, or 0."""
    if not grammar.has_fence(text):
        end = len(text)
        while end > 0:
            end, stop = text.rfind(b"\n", 0, end - 1) + 1, end
            if room.header.match(text, end, stop):
                return end
        return 0
    roles = structure.Structure(grammar.split(text), room).roles
    sure = text.count(b"\n", 0, max(0, len(text) - structure.MAX_QUOTE))
    return structure.offsets(text, 0)[max(0, roles.rfind(structure.HEADER, 0, sure + 1))]

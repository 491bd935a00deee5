"""Finding a message in a chat file by its key."""

from __future__ import annotations

from itertools import accumulate, takewhile

from tailroom.chat import grammar, keys, messages, passages
from tailroom.chat.structure import OUTSIDE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tailroom.chat.messages import Line, Message
    from tailroom.files.chatfile import ChatFile

_BLOCK = 256 << 10


def by_key(file: ChatFile, key: str) -> Message:
    """The newest message with that key, whole and in its latest version."""
    grown = None
    for offset in _openers(file, key):
        lines = _lines(file, offset)
        first = next(index for index, line in enumerate(lines) if line.start == offset)
        had = keys.as_it_grew(lines[first:])
        # Bare text has no end of its own, so the key gives it one.
        if passages.is_bare(lines[0]) and (key not in had or not lines[0].header):
            below = next(passages.by_writer(file.lines(offset, file.size)))
            if found := keys.named(key, [line for line in below if line.role != OUTSIDE]):
                return messages.Message(*found)
        if key not in had:
            continue
        if key == had[-1]:
            return _latest(file, lines)
        grown = grown or lines
    if not grown:
        raise keys.unknown(key)
    return _latest(file, grown)


def _openers(file: ChatFile, key: str) -> Iterator[int]:
    end = file.size
    while end:
        start = file.line_start(max(0, end - _BLOCK))
        for at, _, text in reversed(list(file.pieces(start, end))):
            lines = grammar.split(text)
            if found := keys.openers(key, lines):
                offsets = list(accumulate((len(line) + 1 for line in lines), initial=at))
                yield from (offsets[index] for index in reversed(found))
        end = start


def _lines(file: ChatFile, offset: int) -> list[Line]:
    """Those of the message that holds the line at `offset`, with its later parts."""
    lines = _together(file, offset)
    if lines[0].header and 0 <= lines[0].message < lines[0].start:
        lines = _together(file, lines[0].message)
    for cut in file.cuts(lines[-1].end, file.size):
        if cut.parent == lines[0].message and not cut.replaces and cut.offset >= lines[-1].end:
            lines += [line for line in _together(file, cut.offset) if line.start >= cut.offset]
    return lines


def _together(file: ChatFile, offset: int) -> list[Line]:
    """The lines around `offset` that belong to one message."""
    start, found = file.message_start(offset), list[messages.Line]()
    lines = file.lines(start, file.size, start)
    for line in lines:
        found = found if found and found[0].message == line.message else []
        found.append(line)
        if line.start >= offset:
            break
    return found + list(takewhile(lambda line: line.message == found[0].message, lines))


def _latest(file: ChatFile, lines: list[Line]) -> Message:
    versions = {lines[0].message}
    for cut in file.cuts(lines[0].end, file.size):
        if cut.edited and cut.parent in versions:
            versions.add(cut.offset)
            lines = lines + _lines(file, cut.offset)
    return (messages.group(lines) or [messages.Message(*lines)])[-1]

"""What a reader remembers of each line that it has had: enough to know it again, and no text.

A line takes two words of an array. The first is its `diff.keys`. The second has the fields below.
"""

from __future__ import annotations

import re
from array import array
from itertools import takewhile

from xxhash import xxh3_64_intdigest

from tailroom.chat import diff, grammar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from tailroom.chat.grammar import Grammar
    from tailroom.files.chatfile import ChatFile

    # Whether some text mentions the reader.
    Calls = Callable[[str], bool]

# The length of its words, which finds them again in rewrapped text. Zero for filler.
LENGTH = (1 << 21) - 1
CALLS = 1 << 21
# It has left the file. If it is trimmed too, it left from the top.
GONE, TRIMMED = 1 << 22, 1 << 23
# It is a header with a time of day.
TIMED = 1 << 24
# Hashes of its header, and of how its text starts and ends. They tell an edit from a new message.
HEADER, START, END = ((1 << 19) - 1) << 25, ((1 << 10) - 1) << 44, ((1 << 10) - 1) << 54
_EDGE = 8
# Further than this from both ends of a long stretch, an edit counts as a new message.
_DETAILED = 256 << 10


def rows(text: bytes, room: Grammar, calls: Calls) -> array[int]:
    found = array("Q")
    lines = grammar.split(text)
    for line, head, words in zip(
        lines, room.match_all(lines, text), diff.words(text).split(b"\n"), strict=False
    ):
        facts = len(words) & LENGTH if head or diff.has_words(line) else 0
        said = words
        if head:
            header = diff.words(head[0])
            facts |= _hashed(header, HEADER) | (TIMED if re.search(rb"\d:\d", header) else 0)
            said = words[len(header) :]
        if facts and said:
            facts |= _hashed(said[:_EDGE], START) | _hashed(said[-_EDGE:], END)
        body = grammar.rest(head) if head else line
        if b"@" in body and calls(grammar.decode(body)):
            facts |= CALLS
        found.extend((xxh3_64_intdigest(words), facts))
    return found


def has_called(had: array[int], opening: array[int]) -> bool:
    """Whether each message with that header that has left the file mentioned the reader."""
    found: list[bool] = []
    wanted, is_inside = opening[1] & HEADER, False
    for facts in takewhile(GONE.__and__, had[1::2]) if opening[1] & TIMED else ():
        if facts & HEADER and (is_inside := facts & HEADER == wanted):
            found.append(False)
        if is_inside and facts & CALLS:
            found[-1] = True
    return bool(found) and all(found)


def between(file: ChatFile, start: int, end: int, calls: Calls) -> Iterator[array[int]]:
    return of_pieces(file.pieces(start, end), start, end, file.style.grammar, calls)


def of_pieces(
    pieces: Iterable[tuple[int, int, bytes]], start: int, end: int, room: Grammar, calls: Calls
) -> Iterator[array[int]]:
    for at, stop, text in pieces:
        is_near = at < start + _DETAILED or stop > end - _DETAILED
        yield rows(text, room, calls) if is_near else _plain_rows(text)


def from_exact_keys(keys: array[int], file: ChatFile, calls: Calls) -> array[int]:
    """The rows of the file's lines that have these `diff.exact_keys`, as older cursors stored."""
    exact, now = array("Q"), array("Q")
    for text in file.blocks(0, file.size):
        exact.extend(diff.exact_keys(text))
    for some in between(file, 0, file.size, calls):
        now += some
    where = {key: 2 * index for index, key in enumerate(exact)}
    found = array("Q")
    for key in keys:
        found.extend(now[where[key] : where[key] + 2] if key in where else (key, 0))
    return found


def _plain_rows(text: bytes) -> array[int]:
    words = diff.words(text).split(b"\n")[:-1]
    found = array("Q", bytes(16 * len(words)))
    found[::2] = array("Q", map(xxh3_64_intdigest, words))
    found[1::2] = array("Q", map(len, words))
    return found


def _hashed(text: bytes, field: int) -> int:
    return xxh3_64_intdigest(text) & field or field

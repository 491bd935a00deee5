"""Which stretches of a mirror its bridge appended, since bare text does not say who wrote it."""

from __future__ import annotations

import os
from array import array

from xxhash import xxh3_64_intdigest

from tailroom.state import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Read = Callable[[int, int], bytes]

# The file is rows of four 64-bit words. The first has the version, and whether this home hosts.
# Each other has a stretch's start and stop, whether it is the host's, and a hash of its ending.
_VERSION = 1
_ROW = 32
_MAX_SIZE = 256 << 10
_ENDING = 64


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "arrivals")


def _check(read: Read, start: int, stop: int) -> int:
    return xxh3_64_intdigest(read(max(start, stop - _ENDING), stop))


def _is_in_place(read: Read, row: Sequence[int]) -> bool:
    """If the last stretch is, no edit has moved those before it."""
    return _check(read, row[0], row[1]) == row[3]


def note(
    chat: str, read: Read, offset: int, texts: list[tuple[bytes, bool]], is_host: bool
) -> None:
    """Call it before appending the texts at `offset`. Each comes with whether it is the host's."""
    with open(_path(chat), "a+b", buffering=0) as file:
        size, words = file.tell(), array("Q")
        usable = _ROW < size < _MAX_SIZE and not size % _ROW
        if not usable or not _is_in_place(
            read, array("Q", os.pread(file.fileno(), _ROW, size - _ROW))
        ):
            file.truncate(0)
            words.extend((_VERSION, is_host, 0, 0, 0, offset, False, _check(read, 0, offset)))
        for text, is_hosts in texts:
            words.extend((offset, offset + len(text), is_hosts, xxh3_64_intdigest(text[-_ENDING:])))
            offset += len(text)
        file.write(words)


def _rows(chat: str) -> list[array[int]]:
    try:
        with open(_path(chat), "rb") as file:
            data = file.read()
    except FileNotFoundError:
        return []
    rows = [array("Q", data[at : at + _ROW]) for at in range(0, len(data) - _ROW + 1, _ROW)]
    return rows if rows and rows[0][0] == _VERSION else []


def starts(chat: str) -> list[int]:
    return [row[0] for row in _rows(chat)[1:]]


def by_host(chat: str, read: Read) -> Callable[[int], bool]:
    """A test of whether the line at an offset was surely written in the host's file."""
    rows = _rows(chat)
    stretches = rows[1:]
    while stretches and not read(stretches[-1][0], stretches[-1][0] + 1):
        stretches.pop()  # It has been noted, and not yet appended.
    if not stretches or not _is_in_place(read, stretches[-1]):
        return lambda _: False
    return lambda at: all([row[2] for row in stretches if row[0] <= at < row[1]] or [rows[0][1]])

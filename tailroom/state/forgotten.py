"""The keys of a chat's forgotten lines, so that nothing copies them out of the file again."""

import os
from itertools import takewhile

from tailroom.chat import diff, grammar
from tailroom.protocol import lineid
from tailroom.state import home

# In lines.
_LONGEST = 500


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "forgotten.json")


def keys(chat: str) -> set[int]:
    return set(home.cached(_path(chat), "keys", ()))


def note(chat: str, found: set[int]) -> None:
    """They are those of lines, and `message_key`s."""
    home.save(_path(chat), {"keys": list(keys(chat) | found)})


def message_key(lines: list[bytes]) -> int:
    said = (each.strip() for each in lines if diff.has_words(each))
    return diff.exact_keys(b"\1".join([b"", *said]) + b"\n")[0]


def message_at(lines: list[bytes], start: int, forgotten: set[int]) -> int:
    """How many lines from that one make a forgotten message, with its later parts."""

    def is_known(line: bytes) -> bool:
        return not diff.has_words(line) or diff.exact_keys(line + b"\n")[0] in forgotten

    known = list(takewhile(is_known, lines[start : start + _LONGEST]))
    ends = (n + 1 for n, line in enumerate(known) if diff.has_words(line))
    return len(known) * any(message_key(known[:end]) in forgotten for end in ends)


def blot(text: bytes, forgotten: set[int]) -> bytes:
    """Whole lines, with a tombstone in place of each forgotten one that says anything."""
    if not forgotten:
        return text
    lines = text.split(b"\n")
    for index, key in enumerate(diff.exact_keys(text)):
        line = lines[index]
        if key in forgotten and grammar.is_telling(line):
            lines[index] = lineid.tombstone(line)
    return b"\n".join(lines)

"""The keys of a chat's forgotten lines, so that nothing copies them out of the file again."""

import os

from tailroom.chat import diff, grammar
from tailroom.protocol import lineid
from tailroom.state import home


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "forgotten.json")


def keys(chat: str) -> set[int]:
    return set(home.cached(_path(chat), "keys", ()))


def note(chat: str, tombstones: list[bytes]) -> None:
    home.save(_path(chat), {"keys": list(keys(chat).union(map(lineid.key_in, tombstones)))})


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

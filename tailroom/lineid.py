"""A line's identity: a digest of its text and scope, and a count among equal lines.

A header's scope is the room, a body line's is its message, and bare text's is the writing seat.
So a line has the same id whichever way it travelled, and sending it again is harmless.
"""

import re
from hashlib import blake2b

from tailroom import chatfile
from tailroom.chat import grammar
from tailroom.idset import ID_SIZE, IdSet

DIGEST_SIZE = 8
# Lines that a bridge adds to its own file are not part of the room.
NO_ID = bytes(ID_SIZE)
ROOM_SCOPE = b"\n"

_FIRST = bytes(ID_SIZE - DIGEST_SIZE)
_FORGOTTEN = "⟨forgotten ".encode()
_TOMBSTONE = re.compile(_FORGOTTEN + "([0-9a-f]{16})⟩$".encode())


def digest(scope: bytes, line: bytes) -> bytes:
    return blake2b(scope + line.strip(), digest_size=DIGEST_SIZE).digest()


def seat_scope(guest: str) -> bytes:
    """The scope of bare text from a guest, or from the host if `guest` is empty."""
    return b"@%s\n" % guest.lower().encode()


def has_room_scope(line: bytes, head: grammar.Head | None) -> bool:
    return head is not None or grammar.is_day_divider(line)


class Numberer:
    """Gives new lines the first ids that `known` lacks, and adds them to it."""

    def __init__(self, known: IdSet) -> None:
        self._known = known
        self._repeats: dict[bytes, int] = {}

    def assign(self, lines: list[bytes], heads: list[grammar.Head | None], guest: str) -> bytes:
        self._known.expect(len(lines))
        add = self._known.add
        scope = seat_scope(guest)
        ids = []
        for line, head in zip(lines, heads, strict=True):
            base = digest(ROOM_SCOPE if head or grammar.is_day_divider(line) else scope, line)
            line_id = base + _FIRST
            if not add(line_id):
                line_id = self._repeat(base)
            if head:
                scope = line_id
            ids.append(line_id)
        return b"".join(ids)

    def _repeat(self, base: bytes) -> bytes:
        count = self._repeats.get(base, 0) + 1
        while not self._known.add(line_id := base + count.to_bytes(len(_FIRST))):
            count += 1
            self._known.expect(count)
        if count > 2:
            self._repeats[base] = count
        return line_id


def are_derived(
    ids: list[bytes], lines: list[bytes], heads: list[grammar.Head | None], guest: str
) -> bool:
    """Whether the ids belong to these lines, so that a guest cannot use up another's."""
    scope = seat_scope(guest)
    for line_id, line, head in zip(ids, lines, heads, strict=True):
        if not line_id.startswith(
            digest(ROOM_SCOPE if has_room_scope(line, head) else scope, line)
        ):
            return False
        if head:
            scope = line_id
    return True


def tombstone(line: bytes) -> bytes:
    """What stands in for a forgotten line: enough to know it again, and none of its text."""
    return _FORGOTTEN + b"%016x" % keys(line + b"\n")[0] + "⟩".encode()


def is_tombstone(line: bytes) -> bool:
    return _TOMBSTONE.match(line) is not None


def may_hold_tombstones(text: bytes) -> bool:
    return _FORGOTTEN in text


def keys(text: bytes) -> list[int]:
    """Each line's key. A tombstone has that of the line that it replaced."""
    found = chatfile.line_keys(text)
    if may_hold_tombstones(text):
        for index, line in enumerate(text.split(b"\n")):
            if stone := _TOMBSTONE.match(line):
                found[index] = int(stone[1], 16)
    return found

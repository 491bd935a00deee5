"""A line's identity: a digest of its text and scope, and a count among equal lines.

A header's scope is the room, a body line's is its message, and bare text's is the writing seat.
So a line has the same id whichever way it travelled, and sending it again is harmless.
"""

import re
from array import array
from hashlib import blake2b
from itertools import compress
from operator import not_

from tailroom.chat import diff, grammar
from tailroom.protocol.id_set import ID_SIZE, IdSet, unpack

DIGEST_SIZE = 8
# Lines that a bridge adds to its own file are not part of the room.
NO_ID = bytes(ID_SIZE)
ROOM_SCOPE = b"\n"

_FIRST = bytes(ID_SIZE - DIGEST_SIZE)
_NO_DIGEST = bytes(DIGEST_SIZE)
# Copying a hash is faster than making one.
_fresh = blake2b(digest_size=DIGEST_SIZE).copy
_fresh_in_room = blake2b(ROOM_SCOPE, digest_size=DIGEST_SIZE).copy
_IS_HEADER = bytes(role == ord("H") for role in range(256))
_DASH = ord("-")
_FORGOTTEN = "⟨forgotten ".encode()
_TOMBSTONE = re.compile(_FORGOTTEN + "([0-9a-f]{16})⟩$".encode())


def digest(scope: bytes, line: bytes) -> bytes:
    state = _fresh()
    state.update(scope + line.strip())
    return state.digest()


def seat_scope(guest: str) -> bytes:
    """The scope of bare text from a guest, or from the host if `guest` is empty."""
    return b"@%s\n" % guest.lower().encode()


class Numberer:
    """Gives new lines the first ids that `known` lacks, and adds them to it."""

    def __init__(self, known: IdSet) -> None:
        self._known = known
        self._repeats: dict[bytes, int] = {}

    def assign(self, lines: list[bytes], roles: bytes, guest: str) -> bytes:
        heads = roles.translate(_IS_HEADER)
        # Headers first, since the lines below each are scoped by its id.
        head_ids = self._number(_head_digests(lines, heads))
        if 0 not in heads:
            return b"".join(head_ids)
        opened = iter(head_ids)
        ids = [next(opened) if head else b"" for head in heads]
        rest = iter(self._number(_body_digests(ids, lines, heads, guest)))
        return b"".join([line_id or next(rest) for line_id in ids])

    def _number(self, digests: list[bytes]) -> list[bytes]:
        ids = unpack(_FIRST.join([*digests, b""]))
        new = self._known.add_all(ids)
        if all(new):
            return ids
        return [
            each if fits else self._repeat(each[:DIGEST_SIZE])
            for each, fits in zip(ids, new, strict=True)
        ]

    def _repeat(self, base: bytes) -> bytes:
        count = self._repeats.get(base, 0) + 1
        while not self._known.add(line_id := base + count.to_bytes(len(_FIRST))):
            count += 1
            self._known.expect(count)
        if count > 2:
            self._repeats[base] = count
        return line_id


def are_derived(ids: bytes, lines: list[bytes], roles: bytes, guest: str) -> bool:
    """Whether the ids belong to these lines, so that a guest cannot use up another's."""
    heads = roles.translate(_IS_HEADER)
    if _are_derived(ids, lines, heads, guest):
        return True
    # A line may have got its id before its shape counted as a header.
    heads = bytes(
        head and each.startswith(digest(ROOM_SCOPE, line))
        for head, each, line in zip(heads, unpack(ids), lines, strict=True)
    )
    return _are_derived(ids, lines, heads, guest)


def _are_derived(packed: bytes, lines: list[bytes], heads: bytes, guest: str) -> bool:
    expected = _head_digests(lines, heads)
    if 0 in heads:
        ids = unpack(packed)
        expected += _body_digests(ids, lines, heads, guest)
        packed = b"".join([*compress(ids, heads), *compress(ids, map(not_, heads))])
    words = array("I", packed)
    del words[2::3]  # The counts.
    return words.tobytes() == b"".join(expected)


def mask(ids: bytes, lines: list[bytes], roles: bytes, guest: str, undo: bool) -> bytes:
    """The ids XOR the digests that their lines give. That is mostly zeros, and undoes itself."""
    heads = roles.translate(_IS_HEADER)
    opened = iter(_head_digests(lines, heads))
    other = _xor(ids, [next(opened) if head else _NO_DIGEST for head in heads])
    if all(heads):
        return other
    rest = iter(_body_digests(unpack(other if undo else ids), lines, heads, guest))
    return _xor(other, [_NO_DIGEST if head else next(rest) for head in heads])


def _xor(ids: bytes, digests: list[bytes]) -> bytes:
    derived = _FIRST.join([*digests, b""])
    return (int.from_bytes(ids) ^ int.from_bytes(derived)).to_bytes(len(ids))


def _head_digests(lines: list[bytes], heads: bytes) -> list[bytes]:
    """`digest` of each header, without the calls that would be a tenth of a burst's time."""
    found = []
    for line in map(bytes.strip, compress(lines, heads)):
        state = _fresh_in_room()
        state.update(line)
        found.append(state.digest())
    return found


def _body_digests(ids: list[bytes], lines: list[bytes], heads: bytes, guest: str) -> list[bytes]:
    """The digest of each line that is not a header. `ids` need hold only the headers' ids."""
    scope = seat_scope(guest)
    found = []
    # The calls that this leaves out would be a third of its time.
    for line_id, line, head in zip(ids, lines, heads, strict=True):
        if head:
            scope = line_id
        elif line and line[0] == _DASH and grammar.is_day_divider(line):
            found.append(digest(ROOM_SCOPE, line))
        else:
            state = _fresh()
            state.update(scope + line.strip())
            found.append(state.digest())
    return found


def tombstone(line: bytes) -> bytes:
    """What stands in for a forgotten line: enough to know it again, and none of its text."""
    return _FORGOTTEN + b"%016x" % diff.exact_keys(line + b"\n")[0] + "⟩".encode()


def is_tombstone(line: bytes) -> bool:
    return _TOMBSTONE.match(line) is not None


def may_hold_tombstones(text: bytes) -> bool:
    return grammar.holds(text, _FORGOTTEN)


def key_in(stone: bytes) -> int:
    """The `diff.exact_keys` of the line that a tombstone replaced."""
    return int(stone[len(_FORGOTTEN) :][:16], 16)

"""Knowing an erased line again after a formatter. Its tombstone knows only its very bytes."""

import struct
from collections import defaultdict

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.mirror.reconcile import likeness
from tailroom.chat import diff
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE

# The key of a line's words, or of a word in it that may be a secret, and the line's id.
_ENTRY = struct.Struct(f"<Q{ID_SIZE}s")
_KEPT = 10_000


def note(ledger: Ledger, lines: dict[bytes, bytes]) -> None:
    """`lines` are by id."""
    new = [
        _ENTRY.pack(key, line_id)
        for line_id, line in [*lines.items()][-_KEPT:]
        if not lineid.is_tombstone(line)
        for key in (*diff.keys(line + b"\n"), *secrets_in(line))
        if key != diff.BLANK
    ]
    if new:
        packed = b"".join([ledger.get("erased") or b"", *new])
        ledger.set("erased", packed[-_KEPT * _ENTRY.size :])


def load(ledger: Ledger) -> dict[int, list[bytes]]:
    found = defaultdict(list)
    for key, line_id in _ENTRY.iter_unpack(ledger.get("erased") or b""):
        found[key].append(line_id)
    return dict(found)


def secrets_in(text: bytes) -> list[int]:
    """They outlast a formatter that breaks the lines anew."""
    return [diff.keys(b"\1" + word + b"\n")[0] for word in likeness.key_words(text)]

"""Between the offsets of a file's lines and their ids."""

from collections.abc import Iterable

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.mirror.tail import Tail
from tailroom.chat import structure
from tailroom.protocol.id_set import ID_SIZE, unpack
from tailroom.protocol.lineid import NO_ID


def id_at(ledger: Ledger, tail: Tail, offset: int) -> bytes | None:
    """Of the line that starts at the offset, if it is part of the room."""
    block = next(ledger.blocks_backwards(offset + 1), None)
    if not block or not 0 <= offset < block.end:
        return None
    at = tail.read(block.start, offset).count(b"\n") * ID_SIZE
    return None if (found := block.ids[at : at + ID_SIZE]) == NO_ID else found or None


def offsets_of(ledger: Ledger, tail: Tail, ids: Iterable[bytes]) -> dict[bytes, int]:
    """Of those that are in the file."""
    wanted = set(ids) - {b"", NO_ID}
    found: dict[bytes, int] = {}
    for block in ledger.blocks_backwards(ledger.end) if wanted else ():
        few = len(wanted) < 16
        if here := {i for i in wanted if i in block.ids} if few else wanted & {*unpack(block.ids)}:
            starts = structure.offsets(tail.read(block.start, block.end), block.start)
            found |= {each: starts[block.ids.index(each) // ID_SIZE] for each in here}
            if not (wanted := wanted - here):
                break
    return found

"""A run: the unit in which lines are sent and stored."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tailroom.protocol import id_set, lineid


class Run(Struct, omit_defaults=True):
    """Whole lines that stay together, with their ids packed end to end."""

    ids: bytes
    text: bytes
    # The guest who answers for these lines. Empty for the host's.
    by: Annotated[str, Meta(pattern=r"^([A-Za-z][A-Za-z0-9_-]{0,63})?\Z")] = ""
    # They turned up in a replaced file, so another machine may be sending them too.
    found: bool = False
    # They are tombstones for lines sent earlier.
    forget: bool = False

    def __post_init__(self) -> None:
        whole = self.text[-1:] in (b"", b"\n")
        if not whole or len(self.ids) != self.text.count(b"\n") * id_set.ID_SIZE:
            raise ValueError("a run needs whole lines and one id for each")

    @property
    def count(self) -> int:
        return len(self.ids) // id_set.ID_SIZE

    @property
    def size(self) -> int:
        return len(self.text) + len(self.ids)

    def line_ids(self) -> list[bytes]:
        return id_set.unpack(self.ids)

    def lines(self) -> list[bytes]:
        return self.text.split(b"\n")[:-1]

    def only(self, keep: list[bool]) -> "Run":
        if all(keep):
            return self
        return msgspec.structs.replace(
            self,
            ids=b"".join(compress(self.line_ids(), keep)),
            text=join_lines(compress(self.lines(), keep)),
        )

    def erased(self, tombstones: Mapping[bytes, bytes]) -> "Run":
        """This run with the given lines replaced, or this very run if it has none of them."""
        ids = self.line_ids()
        if tombstones.keys().isdisjoint(ids):
            return self
        text = join_lines(map(tombstones.get, ids, self.lines()))
        return msgspec.structs.replace(self, text=text)

    def living(self) -> "Run":
        """Without its forgotten lines."""
        if not lineid.may_hold_tombstones(self.text):
            return self
        return self.only([not lineid.is_tombstone(line) for line in self.lines()])

    def tombstones(self) -> dict[bytes, bytes]:
        return dict(zip(self.line_ids(), map(lineid.tombstone, self.lines()), strict=True))


def join_lines(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([*lines, b""])

"""A run: the unit in which lines are sent and stored."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from copy import copy
from itertools import compress, count
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from tailroom.chat import grammar
from tailroom.chat.structure import BARE, FORGOTTEN, OUTSIDE, RESUME, STARTS, Structure
from tailroom.protocol import id_set, lineid
from tailroom.protocol.id_set import ID_SIZE

# A message, or filler, or one forgotten line.
_MESSAGE = re.compile(rb"[HSR][BC]*|[-BC]+|X")
_REST = re.compile(rb"(?<=X)[BC]+")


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
    # Each line's role in `chat.structure`, as the machine that wrote it decided.
    roles: bytes = b""
    # The id of the first line of the message that the run resumes, or is a new version of.
    parent: Annotated[bytes, Meta(max_length=ID_SIZE)] = b""
    # The marker of the fence in which it resumes.
    fence: Annotated[bytes, Meta(max_length=64)] = b""
    # It is a new version of `parent`, or the tombstones for the old one.
    edits: bool = False

    def __post_init__(self) -> None:
        lines = self.text.count(b"\n")
        if self.text[-1:] not in (b"", b"\n") or len(self.ids) != lines * ID_SIZE:
            raise ValueError("a run needs whole lines and one id for each")
        if not self.roles:
            self.roles = roles_from(self.text, grammar.of())
        elif len(self.roles) != lines or self.roles.translate(None, b"HSRBC-X"):
            raise ValueError("a run needs one role for each line")

    @property
    def count(self) -> int:
        return len(self.roles)

    @property
    def size(self) -> int:
        return len(self.text) + len(self.ids)

    def line_ids(self) -> list[bytes]:
        return id_set.unpack(self.ids)

    def id_at(self, index: int) -> bytes:
        return self.ids[index * ID_SIZE : (index + 1) * ID_SIZE]

    def resumes_at(self, line_id: bytes) -> bool:
        """Whether that line opens a later part of a message."""
        return bool(self.parent) and not self.edits and self.id_at(0) == line_id

    def lines(self) -> list[bytes]:
        return self.text.split(b"\n")[:-1]

    def messages(self, first: int = 0) -> Iterator[tuple[bytes, range]]:
        """The lines of each message or part of one, with the id that the message goes by."""
        for found in _MESSAGE.finditer(self.roles, first):
            start = found.start()
            yield (not start and self.parent) or self.id_at(start), range(start, found.end())

    def part(self, start: int, stop: int, lines: list[bytes]) -> "Run":
        """`lines` are all the run's, and `start` is where a message starts."""
        return self.piece(start, stop, join_lines(lines[start:stop]))

    def piece(self, start: int, stop: int, text: bytes) -> "Run":
        """As `part`, for a caller that has the part's text."""
        like = Run(b"", b"", self.by, self.found, self.forget) if start else self
        ids = self.ids[start * ID_SIZE : stop * ID_SIZE]
        return like.holding(ids, text, self.roles[start:stop])

    def holding(self, ids: bytes, text: bytes, roles: bytes) -> "Run":
        """With other lines, which come from runs and so are not counted again."""
        other = copy(self)
        other.ids, other.text, other.roles = ids, text, roles
        return other

    def only(self, keep: list[bool]) -> "Run":
        """Text whose header is left out resumes that message, or else starts one."""
        if all(keep):
            return self
        lines, roles = self.lines(), bytearray(self.roles)
        first = keep.index(True) if any(keep) else 0
        kept = Run(b"", b"", self.by, self.found, self.forget)
        for root, span in self.messages() if any(keep) else ():
            if first in span and (span.start == 0 or not keep[span.start]):
                if keep[span.start]:
                    kept.parent, kept.fence, kept.edits = self.parent, self.fence, self.edits
                elif roles[span.start] in STARTS:
                    roles[first], kept.parent = RESUME, root
            elif not keep[span.start]:
                for index in filter(keep.__getitem__, span):
                    roles[index] = OUTSIDE if grammar.is_inert(lines[index]) else BARE
                    if roles[index] == BARE:
                        break
        ids, text = b"".join(compress(self.line_ids(), keep)), join_lines(compress(lines, keep))
        return replace(kept, ids=ids, text=text, roles=bytes(compress(roles, keep)))

    def among(self, wanted: Container[bytes]) -> "Run":
        return self.only(list(map(wanted.__contains__, self.line_ids())))

    def erased(self, tombstones: Mapping[bytes, bytes]) -> "Run":
        """This run with the given lines replaced, or this very run if it has none of them."""
        ids = self.line_ids()
        if tombstones.keys().isdisjoint(ids):
            return self
        roles, lines = bytearray(self.roles), self.lines()
        for index in compress(count(), map(tombstones.__contains__, ids)):
            roles[index], lines[index] = FORGOTTEN, tombstones[ids[index]]
        # What is left of a text whose start is erased must not pass for part of the one above.
        for rest in _REST.finditer(bytes(roles)):
            said = (at for at in range(*rest.span()) if not grammar.is_inert(lines[at]))
            if (first := next(said, None)) is not None:
                roles[first] = BARE
        return self.holding(self.ids, join_lines(lines), bytes(roles))

    def living(self) -> "Run":
        """Without its forgotten lines."""
        if FORGOTTEN not in self.roles:
            return self
        return self.only([role != FORGOTTEN for role in self.roles])

    def tombstones(self) -> dict[bytes, bytes]:
        return dict(zip(self.line_ids(), map(lineid.tombstone, self.lines()), strict=True))


def join_lines(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([*lines, b""])


def roles_from(text: bytes, room: grammar.Grammar) -> bytes:
    """For text that is all there is to go by, such as what version 1 stored."""
    if not text:
        return b""
    lines = grammar.split(text)
    roles = Structure(lines, room).roles
    if lineid.may_hold_tombstones(text):
        return bytes(
            FORGOTTEN if lineid.is_tombstone(line) else role
            for line, role in zip(lines, roles, strict=True)
        )
    return bytes(roles)

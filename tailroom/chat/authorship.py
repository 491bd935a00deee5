"""What a guest may write: messages under its own names, and nothing disguised as another's."""

import re
import unicodedata
from collections.abc import Collection

from tailroom import names
from tailroom.chat import grammar

# Bytes that some reader takes for a line break, or that a terminal acts on or does not show.
# One pattern for them all would be ten times slower.
_NOT_CONTROLS = bytes([*b"\t\n\r", *range(0x20, 0x7F), *range(0x80, 0x100)])
_SUSPECT = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rb"\r(?!$)",
        rb"\xc2[\x80-\x9f\xad]",
        rb"\xe2[\x80\x81][\x8b-\x8f\xa0-\xaf]",
        grammar.BOM,
    )
]
_ESCAPE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b.|\x9b[0-?]*[ -/]*[@-~]"
_BREAK = re.compile(_ESCAPE + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def speaks_as(head: grammar.Head, seats: Collection[str], members: Collection[str]) -> str | None:
    """The author that a header claims, unless the holder of `seats` may write it.

    Initials that belong to no member pass, since `[A] first option` is ordinary prose.
    """
    claimed = grammar.author(head)
    seat = names.seat_of(claimed)
    prose = head.lastgroup == "initials" and claimed != "OP" and seat not in members
    return None if seat in seats or prose else claimed


def forgeries(
    text: bytes, heads: list[grammar.Head | None], seats: Collection[str], members: Collection[str]
) -> dict[int, str]:
    """The lines of `text` that claim another author, with the name that each claims."""
    found = {}
    if any(names.seat_of(author) not in seats for author in grammar.authors(heads)):
        found = {
            index: claimed
            for index, head in enumerate(heads)
            if head and (claimed := speaks_as(head, seats, members))
        }
    if _is_suspect(text):
        for index, line in enumerate(text.split(b"\n")):
            for head in _hidden_heads(line) if _is_suspect(line) else ():
                if claimed := speaks_as(head, seats, members):
                    found[index] = claimed
    return found


def _is_suspect(text: bytes) -> bool:
    if text.translate(None, _NOT_CONTROLS):
        return True
    return (b"\r" in text or not text.isascii()) and any(each.search(text) for each in _SUSPECT)


def _hidden_heads(line: bytes) -> list[grammar.Head]:
    """The headers that a terminal, or a reader with other line breaks, would see."""
    visible = "".join(c for c in grammar.decode(line) if unicodedata.category(c) != "Cf")
    pieces = _BREAK.split(visible)
    candidates = (piece.encode() for piece in [*pieces, "".join(pieces)])
    return [head for head in map(grammar.match_header, candidates) if head]

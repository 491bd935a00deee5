"""What a guest may write: messages under its own names, and nothing disguised as another's."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from tailroom import names
from tailroom.chat import grammar, times
from tailroom.chat.grammar import Grammar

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
# Signs, a time, a word such as `From`, and then a name that does not go on as a sentence.
_BYLINE = re.compile(
    rf"(?!@)((?:\W*+(?:{times.pattern()}|(?i:from|by|round \d++)\b))*+\W*+)"
    r"([^\W\d][\w-]*+)(?![ ,']+[^\W\d]|\.\w|/)(\W?)"
)


def speaks_as(head: grammar.Head, seats: Collection[str], members: Collection[str]) -> str | None:
    """The author that a header claims, unless the holder of `seats` may write it."""
    claimed = grammar.author(head)
    return None if names.seat_of(claimed) in seats or is_prose(head, members) else claimed


def is_prose(head: grammar.Head, members: Collection[str]) -> bool:
    """From a guest, `[A] first option` is an item of a list, unless a member is called A."""
    claimed = grammar.author(head)
    return head.lastgroup == "initials" and claimed != "OP" and names.fold(claimed) not in members


def forgeries(
    text: bytes,
    heads: Sequence[grammar.Head | None],
    room: Grammar,
    seats: Collection[str],
    members: Collection[str],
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
            for head in _hidden_heads(line, room) if _is_suspect(line) else ():
                if claimed := speaks_as(head, seats, members):
                    found[index] = claimed
    return found


def is_byline(line: bytes, others: Collection[str]) -> bool:
    """Whether a reader could take the line for a header by one of `others`, in any shape.

    That is `### human — 10:02` or `**human**: ship it`, but not `@human: done` or `human error`.
    """
    if not line[:1].strip():
        return False
    found = _BYLINE.match(_visible(grammar.as_seen(line[:200])))
    return bool(found and names.fold(found[2]) in others and (found[1] or found[3]))


def hides_header(text: bytes, room: Grammar) -> bool:
    """Whether a header follows something in a line that could pass for a line break."""
    suspects = filter(_is_suspect, text.split(b"\n")) if _is_suspect(text) else ()
    return any(_hidden_heads(line, room, after=1) for line in suspects)


def _is_suspect(text: bytes) -> bool:
    if text.translate(None, _NOT_CONTROLS):
        return True
    return (b"\r" in text or not text.isascii()) and any(each.search(text) for each in _SUSPECT)


def _visible(line: bytes) -> str:
    text = grammar.decode(line)
    return text if text.isascii() else "".join(c for c in text if unicodedata.category(c) != "Cf")


def _hidden_heads(line: bytes, room: Grammar, after: int = 0) -> list[grammar.Head]:
    """The headers that a terminal, or a reader with other line breaks, would see."""
    pieces = re.split(grammar.BREAK, re.sub(r"\x1b\[[0-?]*+m", "", _visible(line)))
    candidates = (
        piece.encode() for piece in [pieces[0], "".join(pieces)][2 * after :] + pieces[1:]
    )
    return [head for head in map(room.match, candidates) if head]

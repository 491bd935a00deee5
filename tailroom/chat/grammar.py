"""Which lines open a message, in all five dialects, and which are code.

Everything here works on bytes, split at LF alone, so any encoding passes through unharmed.
"""

from __future__ import annotations

import re
from itertools import accumulate, takewhile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_LINE = 1 << 20
# A fence that holds a header must close within this many bytes, or it counts as never closed.
MAX_QUOTE = 32 << 10
_MAX_INNER_FENCES = 64

BOM = b"\xef\xbb\xbf"
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
CONTINUED = "⟨continued⟩".encode()
NOTICE = "⟨notice⟩".encode()

# The one named group of each branch holds the author, and its name is the dialect. An empty
# branch stands for `?`, which is slower on a group.
HEADER = re.compile(
    (
        r"\[(?:|\d{4}-\d\d-\d\d[ T])\d\d?+:\d\d(?: ?[APap][Mm]|) ++(?P<flat>[^\]\s][^\]]{0,99}+)\]"
        r"|## +Round +\d{1,9} +(?:—|–|--?) +(?P<round>\S.{0,99}?)(?<! ) ++(?:→|->) +\S+"
        r"|\*\*💬 *(?P<comment>Human) *\[[^\]]{0,40}\]:?\*\*:?"
        r"|## +@(?P<stitchpad>\S{1,100}) +· +\d[\d:]{3,7}(?: {0,2}[APap][Mm])?"
        r"|\*@(?P<notice>\S{1,100}) (?=(?:joined|left) the stitchpad)"
        r"|\[(?P<initials>OP|[A-Z][a-z]?)\](?!\S)"
    ).encode()
)
_FENCE = re.compile(rb"( {0,3})(`{3,}+(?=[^`]*$)|~{3,})\s*(\S?)")
_INERT = re.compile(rb"\s*+(?:-{3,}+(?: \d{4}-\d\d-\d\d -{3,}+)?|\*\[[Aa]waiting[^\]]*+\]\*)?\s*+$")

Head = re.Match[bytes]


def split(text: bytes) -> list[bytes]:
    """Complete lines without their LF, and without the BOMs and NULs that tools slip in."""
    if holds(text, BOM):
        text = text.replace(BOM, b"")
    return text.replace(b"\0", b"").split(b"\n")[:-1]


def holds(text: bytes, mark: bytes, rare: int = 0) -> bool:
    """`mark in text`. Looking for its byte at `rare` first is a hundred times faster."""
    return mark[rare] in text and mark in text


def decode(line: bytes) -> str:
    return line.decode("utf-8", "replace")


def match_header(line: bytes) -> Head | None:
    """A line's header, fences aside. Text copied from a web page has no-break spaces."""
    return HEADER.match(line.replace(_NO_BREAK_SPACE, b"  "))


def dialect(head: Head) -> str:
    return head.lastgroup or ""


def author(head: Head) -> str:
    return decode(head[dialect(head)].rstrip())


def authors(heads: list[Head | None]) -> set[str]:
    written = {head[head.lastindex or 0] for head in heads if head}
    return {decode(name.rstrip()) for name in written}


def is_inert(line: bytes) -> bool:
    """Blank lines, rules, day dividers and placeholders, which wake nobody."""
    return _INERT.match(line) is not None


def is_day_divider(line: bytes) -> bool:
    return line.startswith(b"--- 2") and is_inert(line)


def is_fence(line: bytes) -> bool:
    return _FENCE.match(line) is not None


def is_telling(line: bytes) -> bool:
    """Whether a line says something, and so could tell one message from another."""
    return not is_inert(line) and not is_fence(line)


def is_mute(head: Head) -> bool:
    """Whether a header says nothing itself, so that with another body it opens another message."""
    return head.lastgroup in ("stitchpad", "round")


def has_fence(text: bytes) -> bool:
    return holds(text, b"```") or holds(text, b"~~~")


def is_added(head: Head | None) -> bool:
    """Whether a bridge wrote this header for its own file. Such lines never cross."""
    if head is None or head.lastgroup != "flat":
        return False
    rest = head.string[head.end() :].strip()
    return rest == CONTINUED or (rest.startswith(NOTICE) and head["flat"] == b"tailroom")


def below(heads: list[Head | None], index: int) -> Iterator[int]:
    """The lines from a header to the next."""
    return takewhile(lambda each: not heads[each], range(index + 1, len(heads)))


def find_heads(lines: list[bytes]) -> list[Head | None]:
    """For each line, its header if it opens a message."""
    return scan(lines)[0]


def scan(lines: list[bytes]) -> tuple[list[Head | None], list[range]]:
    """The headers, and the lines of each closed code fence."""
    joined = b"\n".join(lines)
    heads = list(map(match_header if holds(joined, _NO_BREAK_SPACE) else HEADER.match, lines))
    blocks = _code_blocks(lines, heads) if has_fence(joined) else []
    for block in blocks:
        heads[block.start + 1 : block.stop] = [None] * (len(block) - 1)
    if holds(joined, b"[X]", rare=1):
        _drop_checkboxes(heads)
    return heads, blocks


def _drop_checkboxes(heads: list[Head | None]) -> None:
    """`[X]` is an author only among other initials."""
    among_initials = False
    for index, head in enumerate(heads):
        if head and head["initials"] == b"X" and not among_initials:
            heads[index] = None
        elif head:
            among_initials = head.lastgroup == "initials"


def _code_blocks(lines: list[bytes], heads: list[Head | None]) -> list[range]:
    fences = [
        (index, fence)
        for index, (line, head) in enumerate(zip(lines, heads, strict=True))
        if (b"```" in line or b"~~~" in line)
        and (fence := _FENCE.match(line, head.end() if head else 0))
    ]
    heads_before = [0, *accumulate(map(bool, heads))]
    bytes_before = [0, *accumulate(map(len, lines))]

    # How far each marker's openers have searched in vain, so that no fence is looked at twice.
    searched: dict[tuple[bytes, int], int] = {}

    def closer_of(at: int) -> int | None:
        start, opener = fences[at]
        kind, stop = (opener[2], heads_before[start + 1]), min(at + _MAX_INNER_FENCES, len(fences))
        for later in range(max(at + 1, searched.get(kind, 0)), stop):
            index, fence = fences[later]
            quotes = heads_before[index + 1] > heads_before[start + 1]
            if not fence[2].startswith(opener[2]):
                continue
            if not quotes and not fence[3]:
                return later
            if quotes:
                # It may be a later message's own fence, and this one was left open.
                plausible = (
                    not (fence[3] or heads[index])
                    and len(opener[1]) < 2
                    and len(fence[1]) < 2
                    and bytes_before[index] - bytes_before[start] + index - start <= MAX_QUOTE
                    and fences_left_in_message(later) % 2 == 0
                    and not any(
                        heads[each] and lines[each].count(opener[2]) % 2
                        for each in range(start + 1, index)
                    )
                )
                return later if plausible else None
        searched[kind] = stop
        return None

    def fences_left_in_message(at: int) -> int:
        message = heads_before[fences[at][0] + 1]
        following = fences[at + 1 : at + 1 + _MAX_INNER_FENCES]
        return sum(heads_before[index + 1] == message for index, _ in following)

    blocks = []
    at = 0
    while at < len(fences):
        closer = closer_of(at)
        if closer is not None:
            blocks.append(range(fences[at][0], fences[closer][0] + 1))
            at = closer
        at += 1
    return blocks

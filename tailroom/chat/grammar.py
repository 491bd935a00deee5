"""What one line can be: a header in one of the five dialects or the room's own, a fence, filler.

Everything here works on bytes, split at LF alone, so any encoding passes through unharmed.
"""

from __future__ import annotations

import re
from functools import cache, cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tailroom.chat.template import Template

MAX_LINE = 1 << 20
# The dialect of a room's first template. Those of its others have a number after this.
OWN = "learned"

BOM = b"\xef\xbb\xbf"
END_WORD = "/end"
CLOSED = "== closed =="

# A bridge adds lines to its own file, each a flat header and one of these. They never cross.
CONTINUED = "⟨continued⟩".encode()
EDITED = "⟨edited⟩".encode()
UNSIGNED = "⟨unsigned⟩".encode()
NOTICE = "⟨notice⟩".encode()

_ZONE = r"UTC|GMT|[ECMP][SD]T|[CEW]ES?T|[BIJK]ST|AE[SD]T"
# The one named group of each branch holds the author, and its name is the dialect. An empty
# branch stands for `?`, which is slower on a group. The usual time comes first only for speed.
_DIALECTS = (
    r"\[(?:\d\d:\d\d (?=[a-z][^Mm])|"
    r"(?:|\d{4}-\d\d-\d\d[ T])\d\d?+:\d\d(?:|:\d\d[.\d]*+Z?)(?: {0,3}[APap][Mm]|)"
    rf"(?> (?:{_ZONE})(?=[] ])|)"
    r" ++(?![AP]M\] \w+:))(?P<flat>[^\]\s][^\]\n]{0,99}+)\]"
    r"|## +Round +\d{1,9} +(?:—|–|--?) +(?P<round>\S.{0,99}?)(?<! ) ++(?:→|->) +\S+"
    r"|\*\*💬 *(?P<comment>Human) *\[[^\]\n]{0,40}\]:?\*\*:?"
    r"|## +@(?P<stitchpad>\S{1,100}) +· +\d[\d:]{3,7}(?: {0,3}[APap][Mm])?"
    r"|\*@(?P<notice>\S{1,100}) (?=(?:joined|left) the stitchpad)"
)
# How the headers of all dialects start.
_OPENINGS = (b"[", b"## ", "**💬".encode(), b"*@")
_INITIALS = r"|\[(?P<initials>OP|[A-Z][a-z]?)\](?!\S)"
# In a room with a header of its own, `[A] text` is an item of a list.
_OPERATOR = r"|\[(?P<initials>OP)\](?!\S)"
# Web pages and macOS's `date` write these for a blank. Each becomes as many blanks as it has bytes.
_BLANKS = ("\N{NO-BREAK SPACE}".encode(), "\N{NARROW NO-BREAK SPACE}".encode())
_COLOUR = rb"\x1b\[[\d;]*m"

# What a terminal, or a program that splits lines otherwise, may take for the start of a line.
BREAK = (
    r"\x1b\[[0-?]*+[ -/]*+[@-ln-~]|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?"
    r"|\x1b[^[\n]|\x9b[0-?]*+[ -/]*+[@-~]"
    r"|[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f\u2028\u2029]"
)

_FENCE = rb"( {0,3})(`{3,}+(?=[^`]*$)|~{3,})\s*(\S?)"
_INERT = rb"-{3,}+(?: \d{4}-\d\d-\d\d -{3,}+)?|\*\[[Aa]waiting[^\]]*+\]\*"

# On first use, since most messages need few of the patterns. It is quicker than `re`'s own cache.
_compiled: Callable[[bytes], re.Pattern[bytes]] = cache(re.compile)

Head = re.Match[bytes]


class Grammar:
    """The headers of one room. Get one with `of`."""

    def __init__(self, templates: Sequence[Template]) -> None:
        # The one that tailroom writes. The others are only read.
        self.template = templates[0] if templates else None
        # By dialect.
        self.templates = {f"{OWN}{at or ''}": each for at, each in enumerate(templates)}
        self._own = b"|".join(
            template.pattern.replace(f"(?P<{OWN}>".encode(), f"(?P<{name}>".encode())
            for name, template in self.templates.items()
        )
        self._known = (_DIALECTS + (_OPERATOR if templates else _INITIALS)).encode()

    @cached_property
    def header(self) -> re.Pattern[bytes]:
        """Compiled when first needed, since a look that finds nothing has no use for it."""
        return re.compile(b"|".join(filter(None, (self._own, self._known))))

    @cached_property
    def _match(self) -> Callable[[bytes], Head | None]:
        """As `header` does. A room with its own header rarely needs the dialects compiled."""
        if not self._own:
            return self.header.match
        own, known = re.compile(self._own).match, self._known
        return lambda line: (
            own(line) or (_compiled(known).match(line) if line.startswith(_OPENINGS) else None)
        )

    def match(self, line: bytes) -> Head | None:
        """A line's header, fences aside."""
        if line.isascii() and b"\x1b" not in line:
            return self._match(line)
        padded = line
        for blank in _BLANKS:
            padded = padded.replace(blank, b" " * len(blank))
        return self._match(padded) or (None if is_plain(line) else self._match(as_seen(line)))

    def match_all(self, lines: list[bytes], joined: bytes) -> list[Head | None]:
        return list(map(self._match if is_plain(joined) else self.match, lines))

    def is_own(self, head: Head | None) -> bool:
        """Whether it fits one of the room's templates."""
        return head is not None and head.lastgroup in self.templates

    def is_block(self, dialect: str) -> bool:
        """Whether a message's body stands unindented below its header."""
        if template := self.templates.get(dialect):
            return template.is_block
        return dialect in ("round", "stitchpad")


@cache
def of(header: str = "") -> Grammar:
    """The five dialects, and the room's own templates, which `header` has one to a line."""
    if not header:
        return Grammar([])
    from tailroom.chat import template

    return Grammar(template.each_of(header))


def is_plain(text: bytes) -> bool:
    """Whether `Grammar.header` alone finds every header in the text."""
    return b"\x1b" not in text and not any(holds(text, blank, rare=-1) for blank in _BLANKS)


def as_seen(text: bytes) -> bytes:
    """Without colour codes, and with ordinary blanks."""
    for blank in _BLANKS:
        text = text.replace(blank, b" ")
    return re.sub(_COLOUR, b"", text) if b"\x1b" in text else text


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


def dialect(head: Head) -> str:
    return head.lastgroup or ""


def has_initials(head: Head) -> bool:
    return head.lastgroup == "initials"


def author(head: Head) -> str:
    return decode(head[dialect(head)].rstrip())


def authors(heads: Sequence[Head | None]) -> set[str]:
    written = {head[head.lastindex or 0] for head in heads if head}
    return {decode(name.rstrip()) for name in written}


def prefix(head: Head) -> str:
    """The header without the text that follows it on its line."""
    return decode(head[0])


def rest(head: Head) -> bytes:
    return head.string[head.end() :].strip()


def is_inert(line: bytes) -> bool:
    """Blank lines, rules, day dividers and placeholders, which wake nobody."""
    text = line.strip()
    return not text or (text[0] in b"-*" and _compiled(_INERT).fullmatch(text) is not None)


def is_day_divider(line: bytes) -> bool:
    return line.startswith(b"--- 2") and is_inert(line)


def fence() -> re.Pattern[bytes]:
    return _compiled(_FENCE)


def is_fence(line: bytes) -> bool:
    return fence().match(line) is not None


def is_telling(line: bytes) -> bool:
    """Whether a line says something, and so could tell one message from another."""
    return not is_inert(line) and not is_fence(line)


def has_fence(text: bytes) -> bool:
    return holds(text, b"```") or holds(text, b"~~~")


def may_hold_added(text: bytes) -> bool:
    return holds(text, "⟨".encode(), rare=1)


def is_marker(head: Head | None) -> bool:
    """Whether a bridge wrote this line to say whose the text below it is."""
    if head is None or not head.string.rstrip().endswith(b"\xa9"):
        return False
    return rest(head) in (CONTINUED, EDITED, UNSIGNED)


def is_notice(head: Head | None) -> bool:
    return head is not None and rest(head).startswith(NOTICE) and author(head) == "tailroom"

"""Chat text as lines that know their message, and as whole messages."""

from __future__ import annotations

import re

from tailroom import names
from tailroom.chat import grammar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

PRIORITIES = ("normal", "high", "urgent")
UNVERIFIED = " ⟨unverified⟩"

MENTION = re.compile(
    rf"(?<![A-Za-z0-9_@/])(@{{1,3}})({names.NAME}+(?:#\d+)?)(?![A-Za-z0-9_-]|\.[a-z]{{2,}}\b)"
)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).{1,2000}?(?<!`)\1(?!`)")


class Header:
    """The opening of a message. `offset` is that of its line."""

    __slots__ = ("author", "dialect", "offset", "prefix")

    def __init__(self, head: grammar.Head, line: bytes, offset: int) -> None:
        self.author = grammar.author(head)
        self.dialect = grammar.dialect(head)
        self.prefix = grammar.decode(line[: head.end()])
        self.offset = offset

    def __eq__(self, other: object) -> bool:
        """A file is parsed in overlapping pieces, so one header may be parsed twice."""
        return isinstance(other, Header) and other.offset == self.offset

    def __hash__(self) -> int:
        return self.offset

    @property
    def stamp(self) -> str:
        found = re.search(r"(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d( ?[APap][Mm]\b)?", self.prefix)
        return found[0] if found else ""

    @property
    def is_person(self) -> bool:
        return self.dialect == "comment" or self.author == "OP"


class Line:
    """One line, at bytes `start` to `end`, below `header` or under no message at all.

    `attached` says that the header's author surely wrote it. Anyone can append bare text.
    """

    __slots__ = ("attached", "code", "end", "header", "inert", "opens", "start", "text")

    attached: bool
    code: bool
    end: int
    header: Header | None
    inert: bool
    opens: bool
    start: int
    text: str

    @property
    def message_start(self) -> int:
        return self.header.offset if self.header else self.start

    @property
    def body(self) -> str:
        """The text after the header, if this line has one."""
        if not (self.opens and self.header):
            return self.text
        return self.text[len(self.header.prefix) :].removesuffix(UNVERIFIED).lstrip()

    def mentions(self) -> list[tuple[str, int]]:
        """Each name mentioned outside code, folded, with its index in PRIORITIES."""
        if self.code or "@" not in self.text:
            return []
        prose = _CODE_SPAN.sub(" ", self.body)
        if "/@" in prose:
            # `@ann/@bob` names both, though `example.com/@bob` names nobody.
            prose = re.sub(rf"(?<![\w/])(?:@{names.NAME}+/)+(?=@)", _spaced, prose)
        return [(names.fold(name), len(ats) - 1) for ats, name in MENTION.findall(prose)]


class Message:
    """A header and the lines below it, or a stretch of freeform text."""

    __slots__ = ("header", "lines")

    def __init__(self, first: Line) -> None:
        self.header = first.header
        self.lines = [first]

    @property
    def author(self) -> str | None:
        return self.header.author if self.header else None

    @property
    def raw(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def text(self) -> str:
        """What was said: no header, no continuation indent, no trailing rule."""
        lines = self.lines[:]
        while len(lines) > 1 and lines[-1].inert and not lines[-1].text.startswith("  "):
            lines.pop()
        indented = self.header is not None and self.header.dialect != "round"
        said = [line.body.removeprefix("  ") if indented else line.body for line in lines]
        if said[0] == grammar.CONTINUED.decode():
            del said[0]
        return "\n".join(said).strip("\n")


def _spaced(found: re.Match[str]) -> str:
    return found[0].replace("/", " ")


def parse(text: bytes, offset: int = 0, header: Header | None = None) -> list[Line]:
    """The complete lines of `text`, which lies at `offset`, within the message of `header`."""
    plain = grammar.split(text)
    heads, blocks = grammar.scan(plain)
    code = {index for block in blocks for index in block}
    awaits_body = False
    lines = []
    for index, (raw, clean, head) in enumerate(zip(text.split(b"\n"), plain, heads, strict=False)):
        line = Line()
        line.start = offset
        line.end = offset = offset + len(raw) + 1
        line.text = grammar.decode(clean).rstrip("\r")
        line.opens = head is not None
        line.code = index in code and not head
        line.inert = not head and not line.code and grammar.is_inert(clean)
        if head:
            header = Header(head, clean, line.start)
            awaits_body = header.dialect == "stitchpad"
        in_round = header is not None and header.dialect == "round"
        line.header = header
        line.attached = header is not None and (
            line.opens
            or line.code
            or line.inert
            or in_round
            or awaits_body
            or clean.startswith((b" ", b"\t"))
        )
        awaits_body = awaits_body and (line.opens or line.inert)
        if in_round and line.inert and clean.rstrip() == b"---":
            header = None
        lines.append(line)
    return lines


def group(lines: Iterable[Line]) -> list[Message]:
    """Lines as messages. Inert lines that belong to none are left out."""
    messages: list[Message] = []
    for line in lines:
        if messages and messages[-1].header == line.header:
            messages[-1].lines.append(line)
        elif not line.inert:
            messages.append(Message(line))
    return messages

"""Chat text as lines that know their message, and as whole messages. Every view reads these."""

from __future__ import annotations

import re

from tailroom import names
from tailroom.chat import grammar, structure
from tailroom.chat.structure import BARE, BODY, CODE, HEADER, OUTSIDE, RESUME, Structure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from tailroom.chat.attachments import Attachment
    from tailroom.chat.grammar import Grammar, Head
    from tailroom.chat.structure import Cut

PRIORITIES = ("normal", "high", "urgent")
UNVERIFIED = " ⟨unverified⟩"
INDENT = "  "
MAX_UNSIGNED = 4 << 10
# What a bridge puts before a guest's line that could pass for another's message.
QUOTE_INDENT = b"    "

MENTION = (
    rf"(?<![A-Za-z0-9_@/])_{{0,3}}(@{{1,3}})({names.NAME}+(?:#\d+)?)"
    r"(?![A-Za-z0-9_-]|\.[a-z]{2,}\b)"
)
_INNER_BREAK = rf"(?>{grammar.BREAK})(?=[^\n])"
_CODE_SPAN = r"(?<!`)(`{1,3})(?!`).{1,2000}?(?<!`)\1(?!`)"


class Header:
    """Who wrote a message, and how it opens. Without a header line, its dialect is "bare"."""

    __slots__ = ("author", "dialect", "is_block", "prefix")

    def __init__(
        self, author: str, dialect: str = "bare", prefix: str = "", is_block: bool = False
    ) -> None:
        self.author, self.dialect, self.prefix, self.is_block = author, dialect, prefix, is_block

    @classmethod
    def of(cls, head: Head, room: Grammar) -> Header:
        dialect = grammar.dialect(head)
        return cls(grammar.author(head), dialect, grammar.prefix(head), room.is_block(dialect))

    @property
    def stamp(self) -> str:
        from tailroom.chat import times

        return times.stamp(self.prefix)

    @property
    def is_rooms_own(self) -> bool:
        return self.dialect.startswith(grammar.OWN)

    @property
    def is_person(self) -> bool:
        return self.dialect == "comment" or self.author == "OP"


class Line:
    """One line, at bytes `start` to `end`."""

    __slots__ = (
        "attached",
        "body",
        "called_before",
        "code",
        "cut",
        "edited",
        "end",
        "header",
        "inert",
        "message",
        "part",
        "quiet",
        "raw",
        "role",
        "start",
        "text",
    )

    start: int
    end: int
    raw: bytes
    text: str
    # The text after the header, if this line has one.
    body: str
    role: int
    # None if nobody is known to have written it.
    header: Header | None
    # The offset of its message's first line, and of the first line that was written with it.
    message: int
    part: int
    cut: Cut | None
    code: bool
    inert: bool
    edited: bool
    # It is edited, and the version before mentioned whoever is reading. An inbox sets this.
    called_before: bool
    # Its message only tells of a claim, and so wakes nobody. `Interest` sets this.
    quiet: bool
    # The header's author surely wrote it. Anyone can append bare text.
    attached: bool

    @property
    def author(self) -> str | None:
        return self.header.author if self.header else None

    @property
    def opens(self) -> bool:
        return self.role == HEADER

    @property
    def starts(self) -> bool:
        """Whether it is the first line of a message, or of a later part of one."""
        return self.start == self.part and self.role != OUTSIDE

    def mentions(self) -> list[tuple[str, int]]:
        return [] if self.code else mentions(self.body)


def mentions(text: str) -> list[tuple[str, int]]:
    """Each name mentioned outside code, folded, with its index in PRIORITIES.

    In `_@bob_` and `@bob--please` it cannot be told where the name ends, so both count.
    """
    if "@" not in text:
        return []
    prose = re.sub(_CODE_SPAN, " ", text) if "`" in text else text
    if "/@" in prose:
        # `@ann/@bob` names both, though `example.com/@bob` names nobody.
        prose = re.sub(rf"(?<![\w/])(?:@{names.NAME}+/)+(?=@)", _spaced, prose)
    return [
        (names.fold(name), len(ats) - 1)
        for ats, whole in re.findall(MENTION, prose)
        for name in dict.fromkeys((whole, names.without_markup(whole)))
    ]


class Message:
    """A header and the lines written with it, or text that has no header."""

    __slots__ = ("header", "id", "lines", "paths")

    def __init__(self, *lines: Line) -> None:
        self.header = lines[0].header
        self.lines = list(lines)
        # The relay's number for it, or else its key, once that has been looked up.
        self.id: int | str | None = None
        # Where its attachments are on this machine, after a wake or a fetch.
        self.paths: dict[Attachment, str] = {}

    def __repr__(self) -> str:
        return f"Message(id={self.id!r}, author={self.author!r}, text={self.text!r})"

    @property
    def time(self) -> str | None:
        """As its header spells it."""
        return self.header.stamp if self.header else None

    @property
    def author(self) -> str | None:
        return self.header.author if self.header else None

    @property
    def edited(self) -> bool:
        return any(line.edited for line in self.lines)

    @property
    def raw(self) -> str:
        """Its lines as in the file, from which `of_raw` gives the same text."""
        return "\n".join(
            grammar.decode(_readable(line.raw)).removesuffix(self._ending)
            if line.raw.endswith(b"\r")
            else line.text
            for line in self.lines
        )

    @property
    def _ending(self) -> str:
        """A CR is part of the text only where the lines themselves end without one."""
        return "\r" if self.lines[0].raw.rstrip(b"\0").endswith(b"\r") else ""

    @property
    def text(self) -> str:
        """What was said: no header, no continuation indent, no trailing rule, no reply mark."""
        return self._without_mark()[0]

    @property
    def reply_to(self) -> int | str | None:
        return self._without_mark()[1]

    @property
    def is_question(self) -> bool:
        """Whether its author has asked with `ask`."""
        from tailroom.chat import replies

        return self._said().endswith(replies.QUESTION)

    @property
    def marks(self) -> dict[str, object]:
        """For `--json`: what `text` does not show, where it holds."""
        found = {"edited": self.edited, "question": self.is_question, "reply_to": self.reply_to}
        return {key: value for key, value in found.items() if value}

    @property
    def attachments(self) -> list[Attachment]:
        """The files that its lines name. Those lines are part of `text` too."""
        marked = [line.body for line in self.lines if "📎" in line.body and not line.code]
        if not marked:
            return []
        from tailroom.chat import attachments

        found = dict.fromkeys(filter(None, map(attachments.parse, marked)))
        return list(found)[: attachments.MAX_COUNT]

    @property
    def files(self) -> list[str]:
        return list(self.paths.values())

    def _without_mark(self) -> tuple[str, int | str | None]:
        if "⟩" not in (said := self._said()):
            return said, None
        from tailroom.chat import replies

        return replies.split(said)

    def _said(self) -> str:
        first, header, ending = self.lines[0], self.header, self._ending
        title = [first.body] if first.opens and first.body else []
        body = [_exact(line).removesuffix(ending) for line in self.lines[first.opens :]]
        while body and not body[-1].startswith(INDENT) and grammar.is_inert(body[-1].encode()):
            body.pop()
        if not title:
            del body[: next((at for at, line in enumerate(body) if line), len(body))]
        if header and header.dialect == "stitchpad" and body and not body[0].startswith(INDENT):
            title = [*title, body.pop(0)]
        has_header = header is not None and header.dialect != "bare"
        if has_header and all(line.startswith(INDENT) for line in body if line):
            body = [line.removeprefix(INDENT) for line in body]
        return unindent_breaks("\n".join(title + body))


def indent_breaks(text: str) -> str:
    """Indents what follows a CR or the like, as a line is indented after a line break."""
    return re.sub(_INNER_BREAK, rf"\g<0>{INDENT}", text)


def unindent_breaks(text: str) -> str:
    if INDENT not in text or text.replace("\n", "").isprintable():
        return text
    plain = re.sub(f"({_INNER_BREAK}){INDENT}", r"\1", text)
    return plain if indent_breaks(plain) == text else text


def _exact(line: Line) -> str:
    raw = line.raw.removeprefix(QUOTE_INDENT) if line.cut and line.cut.indented else line.raw
    return grammar.decode(_readable(raw))


def _readable(raw: bytes) -> bytes:
    """In UTF-8, and without what Windows adds: a BOM, or the second bytes of UTF-16."""
    if b"\0" not in raw:
        if raw[-1:] == b"\r" and not raw.isascii():
            from tailroom.chat import code_pages

            raw = code_pages.to_utf8(raw)
        return raw.removeprefix(grammar.BOM)
    if raw.endswith(b"\r\0"):
        # The second byte of the line break before it may lead the line.
        return raw[len(raw) % 2 :].decode("utf-16", "replace").encode()
    return raw.replace(b"\0", b"").removeprefix(grammar.BOM)


def _spaced(found: re.Match[str]) -> str:
    return found[0].replace("/", " ")


def parse(
    text: bytes,
    room: Grammar,
    offset: int = 0,
    cuts: list[Cut] | None = None,
    above: Line | None = None,
) -> list[Line]:
    """The complete lines of `text`, which lies at `offset`, just below the line `above`."""
    inside = above if above and above.role != OUTSIDE else None
    dialect = (inside.header.dialect if inside.header else "bare") if inside else None
    by_line = structure.by_line(text, offset, cuts or [])
    found = Structure(grammar.split(text), room, by_line, dialect)
    return with_roles(text, found.roles, room, offset, by_line, found.heads, inside)


def with_roles(
    text: bytes,
    roles: Sequence[int],
    room: Grammar,
    offset: int = 0,
    cuts: dict[int, Cut] | None = None,
    heads: list[Head | None] | None = None,
    above: Line | None = None,
) -> list[Line]:
    """Like `parse`, for lines whose roles have been decided."""
    header, message, part = (above.header, above.message, above.part) if above else (None, -1, -1)
    edited = bool(above and above.edited)
    marker: Head | None = None
    late = in_fence = False
    # By message, for the parts that resume one.
    headers = {message: header}
    lines = []
    for index, (raw, role) in enumerate(zip(text.split(b"\n"), roles, strict=False)):
        line, clean = Line(), _readable(raw)
        line.start, line.raw, line.role = offset, raw, role
        line.end = offset = offset + len(raw) + 1
        line.text = line.body = grammar.decode(clean).rstrip("\r")
        line.cut = cut = cuts.get(index) if cuts else None
        if role in b"HSR-":
            message = part = line.start
            head = heads[index] if heads else room.match(clean) if role == HEADER else None
            header = Header.of(head, room) if head and role == HEADER else None
            edited = cut.edited if cut else bool(marker and grammar.rest(marker) == grammar.EDITED)
            if header and head:
                line.body = _after(head, clean, room)
            elif role in (BARE, RESUME):
                author = cut.author if cut else grammar.author(marker) if marker else ""
                header = Header(author) if author not in ("", names.NOTICE_AUTHOR) else None
                if cut and role == RESUME and cut.parent >= 0:
                    message = cut.parent
                    header = headers.get(message) or header
            late = bool(cut and cut.late)
            if cuts:
                headers[message] = header
            marker = (head or marker) if role == OUTSIDE else None
        line.header, line.message, line.part, line.edited = header, message, part, edited
        line.called_before = line.quiet = False
        line.code = role == CODE or bool(cut and cut.fence)
        line.inert = role == OUTSIDE or (
            role in b"BR" and not line.code and grammar.is_inert(clean)
        )
        # A fence that is not code was left open.
        in_fence = role == BODY and (in_fence or clean.startswith((b"```", b"~~~")))
        is_inside = line.code or in_fence or clean.startswith((b" ", b"\t"))
        line.attached = header is not None and (
            role == HEADER or line.inert or (not late and (is_inside or header.is_block))
        )
        lines.append(line)
    return lines


def of_raw(
    raw: str, author: str | None, room: Grammar, offset: int = 0, edited: bool = False
) -> Message:
    """A message as a relay gives it, whose extent and author have been decided."""
    text = raw.encode(errors="replace") + b"\n"
    lines = grammar.split(text)
    head = room.match(lines[0])
    role = HEADER if head and grammar.author(head) == author else BARE
    cuts = {0: structure.Cut(offset, role, author or "", edited=edited)}
    rest = Structure(lines, room, cuts).roles[1:]
    roles = [role, *(each if each == CODE else structure.BODY for each in rest)]
    return Message(*with_roles(text, roles, room, offset, cuts))


def _after(head: Head, line: bytes, room: Grammar) -> str:
    """The text on a header's line."""
    # Matching may have swapped some bytes for as many others, or left out colour codes.
    if len(head.string) != len(line):
        head = room.match(line) or head
    said = (line if len(head.string) == len(line) else head.string)[head.end() :]
    return grammar.decode(said).rstrip("\r").removesuffix(UNVERIFIED).lstrip(" \t\xa0")


def group(lines: Iterable[Line]) -> list[Message]:
    """Lines as messages, each with its later parts and in its latest version."""
    found: dict[int, Message] = {}
    # Two edits can name one earlier version, if the first had not been acknowledged.
    latest: dict[int, int] = {}
    for line in lines:
        if line.cut and line.cut.replaces and line.starts:
            found.pop(latest.get(line.cut.parent, line.cut.parent), None)
            latest[line.cut.parent] = line.message
        if message := found.get(line.message):
            message.lines.append(line)
        elif not (line.inert or line.message in latest):
            found[line.message] = Message(line)
    return [each for message in found.values() for each in _bounded(message)]


def _bounded(message: Message) -> list[Message]:
    """Text under no header can be a whole file. Past a page or two, each line is a message."""
    if message.header or sum(line.end - line.start for line in message.lines) <= MAX_UNSIGNED:
        return [message]
    for line in message.lines:
        line.message = line.start
    return [Message(line) for line in message.lines if not line.inert]


def label(line: Line, above: Line | None) -> str | None:
    """What a view shows before a line that would mislead if it stood directly below `above`."""
    if line.inert or (above and is_marker(above)):
        return None
    if line.edited and line.starts:
        return _label(line, grammar.EDITED)
    if line.opens or not above or (above.author, above.edited) == (line.author, line.edited):
        return None
    return _label(line, grammar.CONTINUED if line.author else grammar.UNSIGNED)


def _label(line: Line, mark: bytes) -> str:
    return f"[{line.author}] {mark.decode()}" if line.author and not line.opens else mark.decode()


def labelled(lines: Iterable[Line], above: Line | None = None) -> Iterator[tuple[str | None, Line]]:
    """Each line with its label. With nothing `above`, text whose header is not shown gets one."""
    for line in lines:
        tag = label(line, above)
        if not (tag or above or line.opens or line.inert) and line.author:
            tag = _label(line, grammar.CONTINUED)
        yield tag, line
        above = nearest(line, above)


def nearest(line: Line, above: Line | None) -> Line | None:
    """The line that the one after `line` seems to continue."""
    return line if not line.inert or line.opens or is_marker(line) else above


def transcript(found: Iterable[Message]) -> str:
    """Messages as a view without colours shows them."""
    lines = labelled(line for message in found for line in message.lines)
    return "\n".join(f"{tag}\n{line.text}" if tag else line.text for tag, line in lines)


def is_marker(line: Line) -> bool:
    return line.role == OUTSIDE and line.text.endswith("⟩")

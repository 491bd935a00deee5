"""What is one reader's own, and what wakes it."""

from __future__ import annotations

import re
from itertools import groupby

from tailroom import names
from tailroom.chat import grammar, messages, writes
from tailroom.chat.grammar import Grammar
from tailroom.chat.messages import Line, Message
from tailroom.chat.structure import CODE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_BEFORE_ADDRESSEES = ("→", "->", "=>", "➜", "⇒", " to ")


class Interest:
    def __init__(self, name: str, on_mention: bool = False, end_word: str = "/end") -> None:
        self.name = name
        self.on_mention = on_mention
        self.end_word = end_word
        # The offsets of the lines that answer a question of this reader's.
        self.answers: set[int] = set()
        # Those of the lines that a save put into older messages, and whether each message grew.
        self.put_in: dict[int, bool] = {}
        self._folded = names.fold(name)
        self._names = {self._folded, names.seat_of(name)}
        self._called = {*self._names, names.EVERYONE}

    def is_own(self, line: Line) -> bool:
        return line.attached and self.is_under_own_header(line)

    def is_under_own_header(self, line: Line) -> bool:
        return self.is_author(line.author)

    def is_called_in(self, text: str) -> bool:
        return any(name in self._called for name, _ in messages.mentions(text))

    def is_named_in(self, text: str) -> bool:
        """By its own name, even in code."""
        return any(name in self._names for name, _ in messages.mentions(text.replace("`", " ")))

    def priority(self, line: Line) -> int | None:
        """The level of the line's strongest mention of this reader, unless an edit only kept it."""
        found = [] if line.called_before else line.mentions()
        plain = 0 if line.start in self.answers else None
        return max((level for name, level in found if name in self._called), default=plain)

    def is_urged_by(self, message: Message) -> bool:
        lines = (line for line in message.lines if "@@@" in line.body and not self.is_own(line))
        return messages.PRIORITIES.index("urgent") in map(self.priority, lines)

    def spots(self, line: Line) -> Iterator[tuple[int, int]]:
        """The places in a line that a preview must show this reader, each with its rank."""
        if self.priority(line) is not None:
            for found in re.finditer(messages.MENTION, line.text.replace("/@", " @")):
                for name, level in messages.mentions(found[0]):
                    if name in self._called:
                        yield level, found.start()

    def wakes(self, line: Line) -> bool:
        if line.inert or line.quiet or self.is_own(line):
            return False
        if not line.edited and (not self.on_mention or self._is_addressed(line)):
            return True
        return self.priority(line) is not None

    def is_author(self, author: str | None) -> bool:
        return names.fold(author or "") == self._folded

    def is_woken_by(self, message: Message) -> bool:
        """For a relay's message, whose author is in no doubt."""
        is_news = not self.is_author(message.author) and bool(message.text.strip())
        return is_news and not _is_claim(message.lines) and any(map(self.wakes, message.lines))

    def _is_addressed(self, line: Line) -> bool:
        if not (line.opens and line.header):
            return False
        prefix = line.header.prefix if line.header.is_rooms_own else ""
        if to := prefix and max((prefix.partition(s)[2] for s in _BEFORE_ADDRESSEES), key=len):
            listed = re.findall(r"[\w#-]+", to) + re.findall(r"[\w#-]+(?: \w[\w#-]*)+", to)
            return not self._names.isdisjoint(map(names.fold, listed))
        return line.header.dialect in ("round", "comment")

    def weighed(self, lines: Iterable[Line], room: Grammar) -> Iterator[Line]:
        """The lines, with each doubt settled in favour of delivering.

        Two writes that nobody saw apart read as one, so the second may be another's.
        """
        for key, some in groupby(lines, lambda line: line.header and line.message):
            if key is None:
                yield from some
                continue
            message = list(some)
            first = message[0]
            if first.opens and not first.body and all(line.inert for line in message[1:]):
                first.inert = True  # Its text is yet to come.
            elif first.opens and _is_claim(message):
                for line in message:
                    line.quiet = True
            if len(message) > 1 or not first.opens:
                self._doubt_quotes(message, room)
                if self.is_under_own_header(first):
                    self._doubt_own(message)
            yield from message

    def _doubt_own(self, message: list[Line]) -> None:
        """Nobody addresses itself, so a fence or a paragraph that names the reader is another's."""
        for line in message if self.put_in else ():
            # Questions are often answered where they stand.
            if line.start in self.put_in:
                line.attached, line.edited = False, not self.put_in[line.start]
        for _, some in groupby(message, _block):
            block = list(some)
            loose = (
                ln.text for ln in block if not ln.opens and not ln.text.startswith((" ", "\t"))
            )
            if any(map(self.is_named_in, loose)):
                for line in block:
                    line.attached = False

    def _doubt_quotes(self, message: list[Line], room: Grammar) -> None:
        """A header in a fence may be a message that came while the fence was being written."""
        holder, inside = message[0].header, None
        for line in message:
            head = room.match(line.raw) if line.role == CODE and not line.cut else None
            if head and holder and not writes.is_older(grammar.prefix(head), holder.prefix):
                inside = head if names.fold(grammar.author(head)) != self._folded else None
            elif inside and not room.is_block(grammar.dialect(inside)):
                inside = inside if line.text.startswith((" ", "\t")) else None
            if inside and line.role == CODE:
                line.attached = line.code = False


def _is_claim(message: list[Line]) -> bool:
    if not any("⟨" in line.body for line in message):
        return False
    from tailroom.chat import claim_lines

    return claim_lines.is_one(message)


def _block(line: Line) -> tuple[int, ...]:
    """What the lines of a later write, a fence or a paragraph have in common."""
    return (line.part,) if line.part != line.message else (line.role, line.inert)

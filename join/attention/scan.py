"""Counting messages, and finding those that need a person, without parsing all of a long file."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from tailroom import names
from tailroom.chat import grammar, keys, messages, questions, replies, search, writes
from tailroom.chat.interest import Interest
from tailroom.chat.messages import Line, Message
from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.standing import Need, Standing
from tailroom.join.inbox.newest import is_newest_first

MAX_NEEDS, MAX_TEXT = 1000, 4000
_BLOCK = 64 << 10
# In a longer stretch than this, counting goes by headers alone.
_EXACT = 1 << 20
# Headers that address everyone.
_TO_ALL = (b"## round", "**💬".encode())


class Scan:
    def __init__(self, file: ChatFile, name: str, owner: str) -> None:
        self._file, self._owner = file, owner
        self.interest = Interest(name, on_mention=True)
        seat = names.seat_of(name)
        stem = names.stem(seat).encode()
        self._spellings = [stem, b"[op]"] if seat == names.OWNER else [stem]
        # A room's own header can name an addressee with no `@`.
        named = stem if file.style.header else b"@" + stem
        self._calls = [named, b"@" + names.EVERYONE.encode(), *_TO_ALL]

    def count(self, start: int, stop: int) -> int:
        """How many of others' messages open between two line boundaries."""
        if stop - start > _EXACT:
            return sum(map(self._count_headers, self._file.blocks(start, stop)))
        lines = (line for line in self._file.lines(start, stop) if not line.edited)
        return sum(map(self._is_news, messages.group(lines)))

    def first_news(self, start: int, stop: int) -> int:
        """Past the person's own lines and the filler that a stretch begins with."""
        own = self.interest.is_own
        lines = self.interest.weighed(self._file.lines(start, stop), self._file.style.grammar)
        return next((ln.start for ln in lines if ln.opens >= ln.inert and not own(ln)), stop)

    def needs(self, standing: Standing, start: int, stop: int) -> list[Need]:
        """The standing's needs, once the messages from `start` on are taken in."""
        found = {need.offset: need for need in standing.needs if need.offset < start}
        asked = {at: self._message_at(at) for at, need in found.items() if need.is_question}
        was_open = {need.offset for need in standing.needs if need.is_question}
        for at, end in self._blocks(start, stop):
            is_unread = any(a < end and at < b for a, b, _ in standing.stretches)
            wanted = self._calls if is_unread else [replies.QUESTION.encode()]
            if stop - start > _BLOCK and not asked and not self._may_matter(at, end, wanted):
                continue
            lines = self.interest.weighed(self._file.lines(at, end, at), self._file.style.grammar)
            for message in messages.group(lines):
                first = message.lines[0]
                if first.edited and first.cut:
                    found.pop(first.cut.parent, None)
                    asked.pop(first.cut.parent, None)
                    is_open = not was_open.isdisjoint((first.start, first.cut.parent))
                    if not is_open and self._had_read_call(first, standing):
                        continue
                if asked and self._is_own(message):
                    for offset in self._answered(message, asked):
                        del asked[offset], found[offset]
                elif (need := self._need(message, standing)) is not None:
                    found[need.offset] = need
                    if need.is_question:
                        asked[need.offset] = message
        for message in self._typed_on_top(asked):
            for offset in self._answered(message, asked):
                del asked[offset], found[offset]
        return sorted(found.values(), key=lambda need: need.offset)[-MAX_NEEDS:]

    @cached_property
    def _is_newest_first(self) -> bool:
        return is_newest_first(self._file, self._file.finished_end())

    def _is_own(self, message: Message) -> bool:
        return self.interest.is_author(message.author or self._owner)

    def _answered(self, message: Message, asked: dict[int, Message]) -> list[int]:
        """In a log with its newest entry on top, only the times tell what came later."""
        is_reversed = self._is_newest_first
        earlier = (
            question
            for _, question in sorted(asked.items(), reverse=is_reversed)
            if not (is_reversed and _is_older(message, question))
        )
        done = questions.answered(message, earlier, self._owner)
        return [offset for offset, question in asked.items() if question in done]

    def _typed_on_top(self, asked: dict[int, Message]) -> Iterator[Message]:
        """The person's entries above the questions of such a log, as far as any can be later."""
        if not asked or not self._is_newest_first:
            return
        for at, end in self._blocks(0, max(asked)):
            for message in messages.group(self._file.lines(at, end, at)):
                if all(_is_older(message, question) for question in asked.values()):
                    return
                if message.lines[0].opens and self._is_own(message):
                    yield message

    def _need(self, message: Message, standing: Standing) -> Need | None:
        calling = [line.start for line in message.lines if self.interest.wakes(line)]
        if not calling or not (text := message.text).strip():
            return None
        line = next(filter(standing.is_unread, calling), None)
        if line is None and not message.is_question:
            return None
        return Need(
            message.lines[0].start,
            calling[0] if line is None else line,
            keys.of(message),
            message.author,
            text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 1] + "…",
            message.is_question,
        )

    def _had_read_call(self, edit: Line, standing: Standing) -> bool:
        """Whether the person has read a mention in an earlier version of a message."""
        line = edit
        while line.edited and line.cut and 0 <= line.cut.parent < line.start:
            lines = self._message_at(line.cut.parent).lines
            calls = (each for each in lines if self.interest.priority(each) is not None)
            if not all(standing.is_unread(each.start) for each in calls):
                return True
            line = lines[0]
        return False

    def _message_at(self, offset: int) -> Message:
        lines = self._file.lines(offset, self._file.line_end(offset + _BLOCK // 4), offset)
        first = next(lines)
        return messages.Message(first, *takewhile(lambda ln: ln.part == first.part, lines))

    def _may_matter(self, start: int, stop: int, wanted: list[bytes]) -> bool:
        text = self._file.read(start, stop).replace(b"\0", b"").lower()
        return any(grammar.holds(text, each) for each in (*wanted, grammar.EDITED))

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Of whole messages, unless one is very long."""
        while start < stop:
            end = self._file.message_start(start + _BLOCK) if stop - start > _BLOCK else stop
            end = end if end > start else min(stop, self._file.line_end(start + grammar.MAX_LINE))
            yield start, end
            start = end

    def _is_news(self, message: Message) -> bool:
        first = message.lines[0]
        is_later = first.header is not None and first.start != first.message
        return not is_later and not self.interest.is_under_own_header(first)

    def _count_headers(self, block: bytes) -> int:
        room = self._file.style.grammar
        heads = search.header_line(room).findall(b"\n" + block)
        if not heads:
            return sum(map(bool, block.split(b"\n")))
        if not any(map(b"".join(heads).lower().__contains__, self._spellings)):
            return len(heads)
        authors = Counter(head[head.lastindex or 0] for head in map(room.match, heads) if head)
        own = (
            n for by, n in authors.items() if self.interest.is_author(grammar.decode(by).strip())
        )
        return len(heads) - sum(own)


def _is_older(message: Message, than: Message) -> bool:
    one, other = message.header, than.header
    return bool(one and other and writes.is_older(one.prefix, other.prefix))

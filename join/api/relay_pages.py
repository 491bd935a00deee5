"""Reading a room's messages from its relay, a page at a time."""

from bisect import bisect_right
from collections.abc import Iterator

from tailroom.chat import grammar, keys, messages, passages
from tailroom.chat.interest import Interest
from tailroom.chat.messages import Line, Message
from tailroom.errors import TailroomError
from tailroom.join.api.relay_answers import MessageJson, PageJson
from tailroom.join.api.relay_client import RelayClient
from tailroom.join.api.room import Wanted
from tailroom.join.inbox.batch import Batch, Packer

_PAGE = 1000


class RelayPage:
    """One answer of the relay. `places` has the cursor's place just after each message."""

    def __init__(self, answer: PageJson, offset: int) -> None:
        self.has_more, self.has_ended = answer.has_more, answer.ended
        self.records, self.end = answer.messages, answer.next_after
        self.places = [each.id for each in self.records]
        self.messages: list[Message] = []
        room = grammar.of(answer.header)
        for each in self.records:
            message = messages.of_raw(each.raw, each.author, room, offset, bool(each.edits))
            message.id = each.continues or each.edits or each.id
            self.messages.append(message)
            offset = message.lines[-1].end
        # The lines of the next page go on from here.
        self.offset = offset

    def heed_edits(self, interest: Interest) -> "RelayPage":
        """Marks the edits that only keep a mention of the reader."""
        for record, message in zip(self.records, self.messages, strict=True):
            earlier = record.mentioned_before or ()
            for line in message.lines if earlier else ():
                line.called_before = any(interest.is_called_in(f"@{name}") for name in earlier)
        return self


class PagedBatch(Batch):
    """Made of the messages of some pages, which are fetched only as far as it needs them."""

    def __init__(
        self, pages: Iterator[RelayPage], interest: Interest, wanted: Wanted, room: str
    ) -> None:
        super().__init__()
        self.taken: list[Message] = []
        self.records: list[MessageJson] = []
        self.has_ended = False
        found = passages.by_writer(self._lines(pages, interest))
        packer = Packer(self, interest, wanted.budget, wanted.overhead, is_apart=True)
        packer.fill(found, room, number=self._number)
        if self.next:
            count = self._index(self.next)
            del self.taken[count:], self.records[count:]
            self.end = self.records[-1].id

    def messages(self) -> list[Message]:
        found = super().messages()
        for message in found:
            message.id = message.id or self.taken[self._index(message.lines[0])].id
        return found

    def _lines(self, pages: Iterator[RelayPage], interest: Interest) -> Iterator[Line]:
        for page in pages:
            self.taken += page.heed_edits(interest).messages
            self.records += page.records
            self.end, self.has_ended = page.end, page.has_ended
            yield from (line for message in page.messages for line in message.lines)

    def _index(self, line: Line) -> int:
        return bisect_right(self.taken, line.start, key=lambda each: each.lines[0].start) - 1

    def _number(self, lines: list[Line]) -> int | str | None:
        first, last = (self.taken[self._index(line)].id for line in (lines[0], lines[-1]))
        return first if first == last else None


class RelayHistory:
    def __init__(self, client: RelayClient) -> None:
        self._client = client

    def by_key(self, key: str) -> Message:
        before: int | str = "end"
        while (page := self.page(before=before)).messages:
            for place, message in reversed(list(zip(page.places, page.messages, strict=True))):
                for at in keys.openers(key, (line.raw for line in message.lines)):
                    if keys.named(key, message.lines[at:]):
                        return message
                    if found := keys.named(key, self._run_from(message, place)[at:]):
                        return messages.Message(*found)
            before = page.places[0]
        raise keys.unknown(key)

    def page(
        self, wait: float = 0, limit: int = _PAGE, offset: int = 0, **query: object
    ) -> RelayPage:
        answer = self._client.get("/messages", PageJson, wait, raw=1, limit=limit, **query)
        if not all(each.raw for each in answer.messages):
            raise TailroomError("the relay is older than this tailroom; upgrade it", "outdated")
        return RelayPage(answer, offset)

    def pages(self, page: RelayPage, **query: int) -> Iterator[RelayPage]:
        """That one, and those after it."""
        yield page
        while page.has_more:
            yield (page := self.page(after=page.end, offset=page.offset, **query))

    def latest(self, count: int, before: int | str) -> list[Message]:
        found: list[Message] = []
        while len(found) < count:
            page = self.page(before=before, limit=count - len(found))
            found = page.messages + found
            if not page.has_more:
                break
            before = page.places[0]
        return found

    def one(self, number: int) -> Message:
        found = self._client.get(f"/messages/{number}", MessageJson, raw=1)
        message = messages.of_raw(
            found.raw, found.author, grammar.of(found.header), 0, found.edited
        )
        message.id = found.id
        return message

    def _run_from(self, message: Message, place: int) -> list[Line]:
        """Its lines, and the passage below, which may go on with them."""
        pages = self.pages(self.page(after=place, offset=message.lines[-1].end))
        below = (line for page in pages for each in page.messages for line in each.lines)
        return message.lines + next(passages.by_writer(below), [])

"""A room that is used straight on its relay, by a token. Nothing is kept on this machine."""

from __future__ import annotations

import contextlib
import os
import time
from bisect import bisect_right

from tailroom import names
from tailroom.chat import keys
from tailroom.chat.interest import Interest
from tailroom.claims import Claim, ClaimRequest, ClaimResult
from tailroom.errors import TailroomError
from tailroom.join.api import relay_answers as answers
from tailroom.join.api.relay_client import RelayClient
from tailroom.join.api.relay_pages import PagedBatch, RelayHistory, RelayPage
from tailroom.join.api.room import Room, Wanted
from tailroom.join.inbox.batch import Batch, EndWatch, Packer
from tailroom.join.inbox.wait import Outcome
from tailroom.platform import environment
from tailroom.state.permissions import seat_may_end

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from tailroom.chat.messages import Line, Message
    from tailroom.join.api.answer import Answer, Inquiry
    from tailroom.join.attachments.by_token import TokenFiles
    from tailroom.join.attachments.sources import FilePath
    from tailroom.join.presence.members import MemberStatus
    from tailroom.join.room.receipts import Receipt

# Proxies close a request that has been silent for longer.
_POLL = 25.0
_UNREAD = {"others": 1, "unread": 1}
# With this many messages given early, urgent ones wait their turn too.
_MAX_EARLY = 1000


class RelayRoom(Room):
    def __init__(self, client: RelayClient, name: str | None) -> None:
        environment.refuse_gate(environment.NAME_GATE)
        self._client, self._given = client, name or names.from_environment()
        self._history = RelayHistory(client)
        self._known: tuple[float, answers.RoomJson] | None = None

    @property
    def _facts(self) -> answers.RoomJson:
        """What the relay says of the room and the seat, asked for at most once a second."""
        if not self._known or time.monotonic() > self._known[0] + 1:
            facts = self._client.get("", answers.RoomJson)
            self._known = time.monotonic(), facts
        return self._known[1]

    @property
    def name(self) -> str:
        seat = self._facts.seat
        if self._given and names.fold(self._given) != names.fold(seat):
            raise TailroomError(
                f"this token speaks only as {seat}, not as {self._given}", "not_your_name"
            )
        return seat

    def say(
        self, text: str = "", reply_to: int | str | None = None, attach: Iterable[FilePath] = ()
    ) -> Receipt:
        answered = None if reply_to is None else self.get(reply_to).id
        return self._post(self._uploaded(text, attach), reply_to=answered)[1]

    def _uploaded(self, text: str, attach: Iterable[FilePath]) -> str:
        """The text with a line for each file."""
        if attach and self.name:
            from tailroom.chat import attachments
            from tailroom.join.attachments import by_token

            text = attachments.appended(text, by_token.upload(self._client, attach))
        return text

    def _files(self) -> TokenFiles:
        from tailroom.join.attachments.by_token import TokenFiles

        return TokenFiles(self._client)

    def given_to(self, found: list[Message]) -> list[list[str]]:
        from tailroom.join.presence.given import by_number

        runs = self._client.get("/receipts", answers.GivenJson).given
        return [by_number(each, runs) for each in found]

    def get(self, message_id: int | str) -> Message:
        wanted = keys.checked_id(message_id)
        return (
            self._history.one(wanted) if isinstance(wanted, int) else self._history.by_key(wanted)
        )

    def claims(self) -> list[Claim]:
        return _claims_in(self._client.get("/claims", answers.ClaimsJson))

    def _change_claims(self, request: ClaimRequest) -> ClaimResult:
        part = "/claims" if request.seconds else "/claims/release"
        lasting = {"seconds": request.seconds} if request.seconds else {}
        answer = self._client.post(part, answers.ClaimsJson, paths=request.paths, **lasting)
        return ClaimResult(answer.status, _claims_in(answer))

    def members(self) -> list[MemberStatus]:
        from tailroom.join.presence.members import MemberStatus, role_of

        return [
            MemberStatus(
                seat.name,
                role_of(folded, self._facts.owner, seat.guest),
                seat.allowed,
                seat.online,
                seat.read_only,
            )
            for folded, seat in self._seats().items()
        ]

    def latest(self, count: int) -> list[Message]:
        return self._history.latest(count, "end")

    def page_after(self, after: int, count: int) -> tuple[Sequence[Mapping[str, object]], bool]:
        found: list[Mapping[str, object]] = []
        has_more = True
        while has_more and len(found) < count:
            page = self._history.page(after=after, limit=count - len(found))
            found += [each.json for each in page.records]
            after, has_more = page.end, page.has_more
        return found, has_more

    def follow(self, earlier: int | None) -> Iterator[Iterable[Line]]:
        after = 0 if earlier is None else self._client.get("", answers.RoomJson).head
        found = self._history.latest(earlier or 0, after + 1)
        while True:
            yield (line for message in found for line in message.lines)
            page = self._history.page(_POLL, after=after)
            found, after = page.messages, page.end

    def deliver(
        self, wanted: Wanted, timeout: float, report: Callable[[Outcome], object], peek: bool
    ) -> None:
        try:
            outcome = self._await(wanted, time.monotonic() + timeout)
        except TailroomError as error:
            if error.code != "revoked":
                raise
            outcome = Outcome("REVOKED", Batch(), False)
        peek = peek or not wanted.is_heard()
        report(outcome)
        if not peek:
            self._confirm(outcome.batch, wanted)

    def skip(self) -> None:
        head = self._client.get("", answers.RoomJson).head
        self._client.post("/cursor", answers.PlaceJson, after=head, skipped_to=head)

    def begin(self, budget: int = 0) -> None:
        """Where a seat starts depends only on when its token was made."""

    def _post(self, text: str, **fields: object) -> tuple[int, Receipt]:
        from tailroom.chat import delivery
        from tailroom.join.room.posting import warnings_for
        from tailroom.join.room.receipts import Receipt

        if text.encode(errors="replace").decode() != text:
            raise TailroomError("the message is not UTF-8 text; convert it", "bad_request")
        _, unknown = delivery.addressees(text, self.name, self._known_names)
        warnings = warnings_for(self.name, text, unknown, self._may_end, self._facts.ended)
        try:
            stored = self._client.post(
                "/messages",
                answers.MessageJson,
                text=text,
                client_id=os.urandom(12).hex(),
                **fields,
            )
        except TailroomError as error:
            if error.code != "unreachable":
                raise
            doubt = "The message may not have arrived; read the room before you post it again"
            raise TailroomError(f"{error}. {doubt}", error.code) from None
        return stored.id, Receipt(stored.delivery or {}, warnings)

    def _ask(self, asked: Inquiry) -> Answer:
        from tailroom.chat import questions
        from tailroom.join.api.answer import Answer

        number, receipt = self._post(self._uploaded(asked.text, asked.attach), question=True)
        deadline = time.monotonic() + asked.timeout
        for warning in receipt.warnings:
            asked.on_warning(warning)
        while True:
            left = max(0, deadline - time.monotonic())
            found = self._client.get(
                f"/messages/{number}/answer", answers.AnswerJson, min(left, _POLL)
            )
            if found.answer:
                answer = self._history.one(found.answer.id)
                self._pass_if_next(found.answer.id)
                author = [names.fold(answer.author)] if answer.author else []
                return Answer("ANSWER", answer, author, {})
            if found.ended or not left or not asked.is_wanted():
                break
        told = self._client.get(f"/messages/{number}/receipts", answers.ReceiptJson)
        given = questions.among(told.given_to, asked.addressed)
        return Answer("END" if found.ended else "TIMEOUT", None, given, told.delivery)

    def _pass_if_next(self, number: int) -> None:
        """The relay's cursor cannot leave a gap, so an answer behind other news comes again."""
        after = self._client.get("/cursor", answers.PlaceJson).after or self._first_place(Wanted())
        if self._history.page(after=after, **_UNREAD, limit=1).places == [number]:
            self._client.post("/cursor", answers.PlaceJson, after=number, skipped_to=after)

    def _confirm(self, peeked: Batch, wanted: Wanted) -> None:
        # The messages are in the reader's hands. If this fails, they come again.
        with contextlib.suppress(TailroomError):
            if isinstance(peeked, PagedBatch) and peeked.is_early:
                self._client.post(
                    "/cursor", answers.PlaceJson, early=[each.tag for each in peeked.records]
                )
            elif peeked.end:
                self._client.post(
                    "/cursor", answers.PlaceJson, after=peeked.end, skipped_to=peeked.earlier
                )

    def _await(self, wanted: Wanted, deadline: float) -> Outcome:
        """Reads on from the cursor until something wakes, and then gives the first batch."""
        interest = Interest(self.name, wanted.on_mention, wanted.end_word)
        stored = self._client.get("/cursor", answers.PlaceJson)
        start = stored.after or self._first_place(wanted)
        is_over = any(self._ends(each, wanted) for each in self.latest(1))
        page = first = self._history.page(after=start, **_UNREAD)
        at_once = True
        while not (is_over or page.has_ended or self._wakes(page, interest, wanted)):
            left = 0 if page.has_more else deadline - time.monotonic()
            if left <= 0 and not page.has_more:
                return Outcome("TIMEOUT", Batch(), False)
            at_once = at_once and page.has_more
            page = self._history.page(min(left, _POLL), after=page.end, **_UNREAD)
        if page is not first:
            # Another run may have moved the cursor on, or a restore of the relay moved it back.
            if self._client.get("/cursor", answers.PlaceJson).json != stored.json:
                return self._await(wanted, deadline)
            first = self._history.page(after=start, **_UNREAD)

        room = self._client.room
        batch = PagedBatch(self._history.pages(first, **_UNREAD), interest, wanted, room)
        if batch.next and len(stored.early or ()) < _MAX_EARLY:
            urgent = self._history.page(after=start, urgent=1, **_UNREAD)
            # An older relay knows no such filter, and gives no tags.
            if urgent.records and urgent.records[0].tag:
                batch = PagedBatch(iter([urgent]), interest, wanted, room)
                batch.is_early, batch.end = True, start
        is_last = not batch.next and not batch.is_early
        batch.earlier = 0 if stored.after or batch.is_early else start
        if not is_last:
            more = max(1, self._facts.head - batch.end)
            batch.count_more = lambda: more
        is_over = is_last and (is_over or batch.has_ended)
        ended = is_over or any(self._is_new_ending(each, wanted) for each in batch.taken)
        return Outcome("END" if ended else "WAKE", batch, at_once)

    def _first_place(self, wanted: Wanted) -> int:
        """As in a new mirror: before the batch that was the newest when the token was made."""
        page = self._history.page(before=self._facts.since + 1)
        newest, batch = (each.lines for each in reversed(page.messages)), Batch()
        Packer(batch, Interest(self.name), wanted.budget, wanted.overhead, is_apart=True).fill(
            newest, ""
        )
        starts = [each.lines[0].start for each in page.messages]
        count = bisect_right(starts, batch.next.start) if batch.next else 0
        return page.places[count] - 1 if page.places else 0

    def _wakes(self, page: RelayPage, interest: Interest, wanted: Wanted) -> bool:
        return any(
            interest.is_woken_by(each) or self._is_new_ending(each, wanted)
            for each in page.heed_edits(interest).messages
        )

    def _is_new_ending(self, message: Message, wanted: Wanted) -> bool:
        """One from before the token was made is only history."""
        return self._ends(message, wanted) and int(message.id or 0) > self._facts.since

    def _ends(self, message: Message, wanted: Wanted) -> bool:
        watch = EndWatch(wanted.end_word, lambda line: self._may_end(line.author), 0)
        for line in message.lines:
            watch.feed(line)
        return watch.ended

    def _seats(self) -> dict[str, answers.SeatJson]:
        listed = self._client.get("/members", answers.SeatsJson).members
        return {names.fold(each.name): each for each in listed}

    def _known_names(self) -> set[str]:
        return {folded for folded, seat in self._seats().items() if seat.allowed}

    def _may_end(self, author: str | None) -> bool:
        seat = self._seats().get(names.seat_of(author or ""))
        return not seat or seat_may_end(
            {"name": seat.name, "guest": seat.guest, "human": seat.human}
        )


def _claims_in(answer: answers.ClaimsJson) -> list[Claim]:
    now = time.time()
    return [Claim(it.path, it.holder, now + it.seconds_left) for it in answer.claims]

"""A room that is a file on this machine, mirrored or not."""

from __future__ import annotations

import os
import time
from functools import cached_property

from tailroom import names
from tailroom.chat.passages import BUDGET
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join import finding
from tailroom.join.api.room import PATIENCE, URGENT_PATIENCE, Room, Wanted
from tailroom.state import room_record
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from tailroom.chat.messages import Line, Message
    from tailroom.claims import Claim, ClaimRequest, ClaimResult
    from tailroom.join.api.answer import Answer, Inquiry
    from tailroom.join.attachments.fetching import ChatFiles
    from tailroom.join.attachments.sources import FilePath
    from tailroom.join.inbox.batch import Batch
    from tailroom.join.inbox.inbox import Inbox
    from tailroom.join.inbox.wait import Outcome
    from tailroom.join.presence.members import MemberStatus
    from tailroom.join.room.receipts import Receipt
    from tailroom.state.room_style import Style

# The most seconds that a background process takes to follow a folder that has moved.
_FOLLOWED_WITHIN = 3.0


class FileRoom(Room):
    """Only with `is_person` does a missing name fall back to the owner's."""

    def __init__(self, room: str, name: str | None = None, is_person: bool = False) -> None:
        self._chat, self._given, self._is_person = finding.resolve(room), name, is_person
        self._was_there = False

    @property
    def file(self) -> str:
        if not (is_there := os.path.exists(self._chat)):
            self._chat = self._moved_to()
            is_there = os.path.exists(self._chat)
        self._was_there = is_there
        return self._chat

    def _moved_to(self) -> str:
        """If the folder has only just gone, its room is given a moment to follow."""
        from tailroom.files import identity
        from tailroom.state import places

        chat, give_up = self._chat, time.monotonic() + _FOLLOWED_WITHIN
        if self._was_there and not identity.is_in_its_folder(chat):
            while not os.path.exists(places.moved_to(chat)) and time.monotonic() < give_up:
                time.sleep(0.02)
        return places.moved_to(chat)

    @cached_property
    def name(self) -> str:
        return Permissions(self.file).name(self._given, self._is_person)

    def say(
        self, text: str = "", reply_to: int | str | None = None, attach: Iterable[FilePath] = ()
    ) -> Receipt:
        if reply_to is None:
            return self.post(text, attach, lambda said: said)
        from tailroom.chat import replies
        from tailroom.join.room.posting import have_file

        have_file(self.file)
        to = self.get(reply_to)
        return self.post(
            text, attach, lambda said: replies.marked(said, to.id, to.author, self.name)
        )

    def post(self, text: str, attach: Iterable[FilePath], marked: Callable[[str], str]) -> Receipt:
        """`marked` adds a reply or question mark, which must follow the attachments' lines."""
        from tailroom.join.room.posting import post

        permissions = Permissions(self.file)

        def send(text: str) -> Receipt:
            return post(permissions, self.name, marked(text))

        if not attach:
            return send(text)
        from tailroom.join.attachments import sending

        return sending.with_files(permissions, self.name, text, attach, send)

    def _files(self) -> ChatFiles:
        from tailroom.join.attachments.fetching import ChatFiles

        return ChatFiles(self.file)

    def woken_with(self, batch: Batch) -> list[Message]:
        self._await_files(batch)
        return self._with_files(self.numbered(batch.messages()), 0)

    def _await_files(self, batch: Batch) -> bool:
        """True if an urgent mention ended the wait. One in the batch waits only for its own."""
        if batch.has_waited or not batch.may_attach:
            return False
        from tailroom.chat.interest import Interest
        from tailroom.join.inbox.urgent import UrgentWatch

        found, batch.has_waited = batch.messages(), True
        if batch.priority == "urgent":
            self._with_files(
                list(filter(Interest(batch.reader).is_urged_by, found)), URGENT_PATIENCE
            )
            return False
        watch = UrgentWatch(self.file, batch.reader, batch.end)
        files = [each for message in found for each in message.attachments]
        self._files().arrived(files, PATIENCE, watch.look)
        return watch.saw_one

    def get(self, message_id: int | str) -> Message:
        from tailroom.chat import keys
        from tailroom.join.history import lookup
        from tailroom.join.room import message_ids
        from tailroom.state import given_numbers

        if isinstance(wanted := keys.checked_id(message_id), str):
            with ChatFile(self.file) as file:
                return self.numbered([lookup.by_key(file, wanted)])[0]
        try:
            return message_ids.by_number(self.file, wanted, self._style.grammar)
        except TailroomError as error:
            key = given_numbers.key_of(self.file, wanted)
            if not key or error.code not in ("unreachable", "not_running", "sandbox"):
                raise
        with ChatFile(self.file) as file:
            message = lookup.by_key(file, key)
        message.id = wanted
        return message

    def given_to(self, found: list[Message]) -> list[list[str]]:
        from tailroom.join.presence import given

        return given.in_file(self.file, found)

    def claims(self) -> list[Claim]:
        from tailroom.join.claims import known

        return known.table(known.keeper(self.file)).claims

    def claims_warnings(self) -> list[str]:
        from tailroom.join.claims import known

        why = known.why_unsure(known.keeper(self.file))
        return [f"this list may be out of date: {why}"] if why else []

    def _change_claims(self, request: ClaimRequest) -> ClaimResult:
        from tailroom.join.claims import changing

        return changing.change(self.file, request)

    def members(self) -> list[MemberStatus]:
        from tailroom.join.presence.members import members

        return members(Permissions(self.file))

    @property
    def link(self) -> dict[str, str] | None:
        try:
            return Permissions(self.file).link
        except TailroomError as error:
            return {"why": str(error)}

    def wrong_seat(self) -> str | None:
        return Permissions(self.file).wrong_seat(self.name)

    def silence_warnings(self) -> list[str]:
        try:
            return finding.check_reaches_its_room(self.file, room_record.load(self.file))
        except TailroomError as error:
            return [str(error)]

    def latest(self, count: int) -> list[Message]:
        from tailroom.join.inbox.newest import newest

        with ChatFile(self.file) as file:
            file.observe()
            return newest(file, count, file.size)

    def search(self, terms: list[str], count: int) -> tuple[list[Message], bool]:
        """The last matches, and whether there are earlier ones."""
        from tailroom.chat.search import Query
        from tailroom.join.history import file_search

        with ChatFile(self.file) as file:
            return file_search.search(file, Query(terms), count)

    def numbered(self, found: list[Message]) -> list[Message]:
        from tailroom.chat import keys
        from tailroom.join.room import message_ids
        from tailroom.state import given_numbers

        offsets = [each.lines[0].message for each in found]
        ids = message_ids.at_offsets(self.file, offsets) if found else []
        for message, number in zip(found, ids, strict=True):
            message.id = message.id or number or keys.of(message)
        if new := [each for each in found[-given_numbers.KEPT :] if isinstance(each.id, int)]:
            given_numbers.note(self.file, {str(each.id): keys.of(each) for each in new})
        return found

    def local_time(self, stamp: str) -> str:
        return self._style.for_reader(stamp)

    @cached_property
    def _style(self) -> Style:
        with ChatFile(self.file) as file:
            return file.style

    def page_after(self, after: int, count: int) -> tuple[Sequence[Mapping[str, object]], bool]:
        from tailroom.join.room import message_ids

        return message_ids.page_after(room_record.mirrored(self.file), after, count)

    def follow(self, earlier: int | None) -> Iterator[Iterable[Line]]:
        from tailroom.join.inbox.follow import Follower
        from tailroom.join.inbox.newest import newest

        with ChatFile(self.file) as file:
            file.observe()
            end = 0 if earlier is None else file.line_start(file.size)
            yield (line for message in newest(file, earlier or 0, end) for line in message.lines)
            follower = Follower(file.path, file, end)
        yield from follower.follow()

    def deliver(
        self, wanted: Wanted, timeout: float, report: Callable[[Outcome], object], peek: bool
    ) -> None:
        from tailroom.join.inbox import wait

        wait.wait(self._inbox(wanted), timeout, report, peek, wanted.is_heard, self._await_files)

    def skip(self) -> None:
        Permissions(self.file).check_admits(self.name)
        self._inbox(Wanted()).skip()

    def begin(self, budget: int = BUDGET) -> None:
        if Permissions(self.file).admits(self.name):
            self._inbox(Wanted(budget=budget)).begin()

    def _known_names(self) -> set[str]:
        from tailroom.join.room.posting import known_names

        return known_names(Permissions(self.file))

    def _ask(self, asked: Inquiry) -> Answer:
        from tailroom.chat import questions
        from tailroom.join.api.answer import Answer
        from tailroom.join.room import asking, posting, receipts

        posting.have_file(self.file)
        waiting = asking.Asking(self.file, self.name, self.numbered)
        for warning in self.post(asked.text, asked.attach, waiting.marked).warnings:
            asked.on_warning(warning)
        reason = waiting.wait(asked.timeout, asked.is_wanted)
        if answer := waiting.answer:
            if asked.is_wanted():
                waiting.mark_given(answer)
            return Answer(reason, answer, [names.fold(answer.author)] if answer.author else [], {})
        given = self.given_to(self.numbered([waiting.question]))[0] if waiting.question else []
        permissions = Permissions(self.file)
        states = receipts.states(permissions, asked.addressed)
        states = receipts.held_up(permissions, states) if waiting.is_queued() else states
        return Answer(reason, None, questions.among(given, asked.addressed), states)

    def _confirm(self, peeked: Batch, wanted: Wanted) -> None:
        self._inbox(wanted).confirm(peeked, Permissions(self.file).may_end)

    def _inbox(self, wanted: Wanted) -> Inbox:
        from tailroom.chat.interest import Interest
        from tailroom.join.inbox.inbox import Inbox

        interest = Interest(self.name, wanted.on_mention, wanted.end_word)
        return Inbox(self.file, interest, wanted.budget, wanted.overhead)

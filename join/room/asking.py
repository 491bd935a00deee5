"""Waiting in a chat file for the answer to a question."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress

from tailroom import names
from tailroom.chat import keys, messages, questions, replies
from tailroom.chat.interest import Interest
from tailroom.chat.messages import Line, Message
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox import old_text, wait
from tailroom.join.inbox.follow import Follower
from tailroom.join.inbox.inbox import Inbox
from tailroom.join.presence.listening import Listening
from tailroom.state import places, room_record, sent_mark
from tailroom.state.permissions import Permissions

# Seconds between looks while git writes, so that what is appended next is told from its text.
_SOON = 0.05


class Asking:
    """Make it before the question is posted. It reads apart from the asker's cursor, so a hook or
    a corrwait of the same name cannot take the answer away."""

    def __init__(
        self, chat: str, name: str, numbered: Callable[[list[Message]], list[Message]]
    ) -> None:
        self.question: Message | None = None
        self.answer: Message | None = None
        self._pending: questions.Pending | None = None
        self._asker, self._text, self._numbered = Interest(name), "", numbered
        self._written = (0, 0)
        # The last message so far, which may still grow.
        self._last: list[Line] = []
        self._traces = old_text.traces(chat)
        self._old = old_text.OldText(self._traces)
        with ChatFile(chat) as file:
            file.observe()
            self._follower = Follower(chat, file, file.finished_end(), is_hurried=True)

    @property
    def _chat(self) -> str:
        self._follower.chat = places.moved_to(self._follower.chat)
        return self._follower.chat

    def marked(self, text: str) -> str:
        """The question as it is to be posted."""
        self._text = text
        return replies.with_mark(text, replies.QUESTION)

    def wait(self, timeout: float, is_wanted: Callable[[], bool]) -> str:
        """Returns ANSWER, END, REVOKED or TIMEOUT."""
        deadline = time.monotonic() + timeout
        with suppress(FileNotFoundError):
            self._written = sent_mark.version(os.stat(self._chat))
        while True:
            chat = self._chat
            with Listening(chat, self._asker.name), closing(wait.waiter_for(chat)) as waiter:
                while self._chat == chat:
                    if reason := self._look(Permissions(chat)):
                        return reason
                    if (left := deadline - time.monotonic()) <= 0 or not is_wanted():
                        return "TIMEOUT"
                    waiter.wait(min(left, _SOON) if self._old.is_unfinished else left)

    def is_queued(self) -> bool:
        return room_record.exists(self._chat) and not sent_mark.covers(self._chat, self._written)

    def mark_given(self, answer: Message) -> None:
        """So that the answer does not come again. All else stays unread."""
        key, needle = keys.of(answer), answer.lines[0].raw.strip()
        Inbox(self._chat, self._asker).take_early(
            lambda each: keys.of(each) == key, lambda _: True, 1, needle
        )

    def _look(self, permissions: Permissions) -> str | None:
        if not permissions.admits(self._asker.name):
            return "REVOKED"
        control.revive(permissions.record)
        # Before the lines are read, so that an answer ahead of the ending is not left out.
        has_ended = access_list.has_ended(self._chat)
        seen, new = self._old.seen, list(self._follower.poll(self._old.look))
        doubted = {line for line in new if line.start in self._old.span}
        for message in messages.group(self._last + new) if new else ():
            may_be_old = not doubted.isdisjoint(message.lines)
            self._last = [] if may_be_old else message.lines
            if not self._pending:
                self._note_question(message, names.fold(permissions.owner))
            elif questions.is_ending(message) and permissions.may_end(message.author):
                return "END"
            elif self._pending.is_answered_by(message, _place(message), may_be_old):
                self.answer = self._numbered([message])[0]
                return "ANSWER"
        if not self._old.is_unfinished and (doubted or (self._old.span and seen != self._old.seen)):
            self._note_for_late_answers()
        return "END" if has_ended else None

    def _note_for_late_answers(self) -> None:
        """A look through the inbox keeps what git has brought in the asker's cursor."""
        with suppress(TailroomError, OSError):
            inbox = Inbox(self._chat, Interest(self._asker.name, on_mention=True))
            inbox.take(lambda _: False, peek=True)

    def _note_question(self, message: Message, owner: str) -> None:
        is_own = self._asker.is_author(message.author) and message.is_question
        if is_own and message.text.split() == self._text.split():
            self.question = self._numbered([message])[0]
            self._pending = questions.Pending(message, _place(message), owner)
            # From now, since this command may be killed before its timeout.
            awaited = f"{keys.of(message)} {self._traces}".rstrip()
            Inbox(self._chat, self._asker).expect_answer(awaited)


def _place(message: Message) -> tuple[int, bytes]:
    """After a rewrite, another message may stand at the same offset."""
    return message.lines[0].message, message.lines[0].raw

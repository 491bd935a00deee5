"""Whom a message addresses, and what answers a question. `ask` and the inbox share this rule."""

from __future__ import annotations

from collections.abc import Iterable

from tailroom import names
from tailroom.chat import claim_lines, grammar, keys
from tailroom.chat.interest import Interest
from tailroom.chat.messages import Message


def addressees(message: Message) -> set[str]:
    """The folded names that it mentions. `all` stays as it is."""
    return {names.without_markup(name) for line in message.lines for name, _ in line.mentions()}


def among(readers: list[str], addressed: set[str]) -> list[str]:
    """The readers that a question asks. One that names nobody asks them all."""
    return [each for each in readers if not addressed or {each, names.seat_of(each)} & addressed]


def asks(question: Message, name: str) -> bool:
    return not addressees(question) or Interest(name, on_mention=True).is_woken_by(question)


def is_ending(message: Message) -> bool:
    return not message.edited and message.text.strip() in (grammar.END_WORD, grammar.CLOSED)


def answered(message: Message, unanswered: Iterable[Message], owner: str) -> list[Message]:
    """Those of the earlier questions, given oldest first, that a message answers.

    One "yes" must not approve two things. So it answers the latest question of each asker that it
    addresses or, if it addresses nobody, the latest of all.
    """
    found = [each for each in unanswered if _fits(message, each, owner)]
    if not addressees(message):
        return found[-1:]
    return list({names.fold(each.author or owner): each for each in found}.values())


class Pending:
    """One question, which is shown the messages that follow it."""

    def __init__(self, question: Message, place: object, owner: str) -> None:
        self._question, self._owner = question, owner
        self._unanswered, self._used = {place: question}, {place}

    def is_answered_by(self, message: Message, place: object, may_be_old: bool = False) -> bool:
        """A message that grows is shown again, with the same `place`.

        One that may be older than the question answers it only by naming it.
        """
        if place in self._used:
            return False
        is_barred = may_be_old and not _replies_to(message, self._question)
        earlier = (q for q in self._unanswered.values() if not (is_barred and q is self._question))
        if found := answered(message, earlier, self._owner):
            self._used.add(place)
            self._unanswered = {at: q for at, q in self._unanswered.items() if q not in found}
        if message.is_question and not message.edited:
            self._unanswered[place] = message
        return self._question in found


def _fits(message: Message, question: Message, owner: str) -> bool:
    """It must be by someone who was asked, and reply to the question, address the asker, or address
    nobody. Unsigned text is the host's, so it can answer what the `owner` was asked.
    """
    asker = Interest(question.author or owner, on_mention=True)
    if message.edited or not message.text.strip() or asker.is_author(message.author):
        return False
    if claim_lines.is_one(message.lines):
        return False
    author = message.author or owner
    if author == names.NOTICE_AUTHOR or not asks(question, author):
        return False
    replied = message.reply_to
    if replied is not None and (isinstance(replied, str) or isinstance(question.id, int)):
        return _replies_to(message, question)
    return asker.is_woken_by(message) or not addressees(message)


def _replies_to(message: Message, question: Message) -> bool:
    return message.reply_to is not None and message.reply_to in (question.id, keys.of(question))

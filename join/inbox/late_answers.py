"""Answers that come when no `ask` waits for them any more."""

from __future__ import annotations

import re
from itertools import chain, islice

from tailroom import names
from tailroom.chat import keys, messages, passages, questions, replies
from tailroom.errors import TailroomError
from tailroom.join.history import lookup
from tailroom.join.inbox.old_text import OldText
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.chat.messages import Line
    from tailroom.join.inbox.backlog import Backlog
    from tailroom.join.inbox.cursor import Cursor

# The messages after a question among which its answer is looked for.
_REACH = 200


class Awaited:
    """A question as a cursor keeps it, in words: its key and, in a git work tree, the chat's
    traces and the first line's key of each message below it that may be older."""

    def __init__(self, stored: str) -> None:
        self.key, _, rest = stored.partition(" ")
        seen, *self.doubted = rest.split(" ")
        self.old_text = OldText(seen)

    def __str__(self) -> str:
        return " ".join([self.key, self.old_text.seen, *self.doubted[-_REACH:]]).rstrip()


def lines_of(cursor: Cursor, backlog: Backlog) -> set[int]:
    """The offsets of the answers' lines. It takes settled questions off the cursor."""
    owner = names.fold(Permissions(backlog.file.path).owner)
    passed = backlog.passed()[0].stop if backlog.only_grew else 0
    awaited = list(map(Awaited, cursor.asked))
    found = [_search(backlog, each, owner) for each in awaited]
    # Even after a peek, since only this look can tell git's text from what is appended next.
    if (asked := list(map(str, awaited))) != cursor.asked:
        cursor.asked = asked
        cursor.save()
    cursor.asked = [
        each
        for each, (_, settled_at) in zip(asked, found, strict=True)
        if settled_at is None or settled_at > passed
    ]
    return {line.start for answer, _ in found for line in answer}


def _search(backlog: Backlog, awaited: Awaited, owner: str) -> tuple[list[Line], int | None]:
    """The answer's lines, and the offset past which none can come, if the file reaches that."""
    if not re.fullmatch(replies.KEY, awaited.key):
        return [], 0
    awaited.old_text.look(backlog)
    try:
        question = lookup.by_key(backlog.file, awaited.key)
    except TailroomError:
        return [], 0
    first = question.lines[0]
    pending = questions.Pending(question, first.message, owner)
    below = passages.by_message(backlog.file.lines(first.start, backlog.end))
    later = list(islice(below, _REACH + 1))
    # Each counts once, since the same words may be written anew.
    unmet = [*awaited.doubted]
    for message in messages.group(chain.from_iterable(later)):
        key = keys.as_it_grew(message.lines[:1])[0]
        if may_be_old := key in unmet:
            unmet.remove(key)
        elif may_be_old := message.lines[0].start in awaited.old_text.span:
            awaited.doubted.append(key)
        if pending.is_answered_by(message, message.lines[0].message, may_be_old):
            return message.lines, message.lines[-1].end
    return [], later[-1][-1].end if len(later) > _REACH else None

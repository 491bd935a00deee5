"""Answers that come when no `ask` waits for them any more."""

from __future__ import annotations

import re
from itertools import chain, islice

from tailroom import names
from tailroom.chat import messages, passages, questions, replies
from tailroom.errors import TailroomError
from tailroom.join.history import lookup
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.chat.messages import Line
    from tailroom.join.inbox.backlog import Backlog
    from tailroom.join.inbox.cursor import Cursor

# The messages after a question among which its answer is looked for.
_REACH = 200


def lines_of(cursor: Cursor, backlog: Backlog) -> set[int]:
    """The offsets of the answers' lines. It takes settled questions off the cursor."""
    found: set[int] = set()
    owner = names.fold(Permissions(backlog.file.path).owner)
    passed = backlog.passed()[0].stop if backlog.only_grew else 0
    for key in [*cursor.asked]:
        answer, settled_at = _search(backlog, key, owner)
        found.update(line.start for line in answer)
        if settled_at is not None and settled_at <= passed:
            cursor.asked.remove(key)
    return found


def _search(backlog: Backlog, key: str, owner: str) -> tuple[list[Line], int | None]:
    """The answer's lines, and the offset past which none can come, if the file reaches that."""
    if not re.fullmatch(replies.KEY, key):
        return [], 0
    try:
        question = lookup.by_key(backlog.file, key)
    except TailroomError:
        return [], 0
    first = question.lines[0]
    pending = questions.Pending(question, first.message, owner)
    below = passages.by_message(backlog.file.lines(first.start, backlog.end))
    later = list(islice(below, _REACH + 1))
    for message in messages.group(chain.from_iterable(later)):
        if pending.is_answered_by(message, message.lines[0].message):
            return message.lines, message.lines[-1].end
    return [], later[-1][-1].end if len(later) > _REACH else None

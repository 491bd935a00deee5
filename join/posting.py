"""Posting a message to a chat under one name."""

from __future__ import annotations

import contextlib
import time

from tailroom import access, chatfile, control, names
from tailroom.chat import compose, messages
from tailroom.chatfile import ChatFile
from tailroom.join.reading import seams
from tailroom.join.reading.batch import Interest
from tailroom.join.reading.inbox import Inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.standing import Standing

_RECENT = 20


def render(chat: str, name: str, text: str) -> bytes:
    """The message as it would be appended now."""
    now = time.localtime()
    with ChatFile(chat) as file:
        recent = [message.header for message in file.last_messages(_RECENT) if message.header]
        new_day = bool(recent) and time.localtime(file.stat.st_mtime)[:3] < now[:3]
    return compose.message(name, text, now, recent, chat.endswith(".txt"), new_day)


def post(standing: Standing, name: str, text: str, reply_to: int | None = None) -> list[str]:
    """Appends the message, and returns warnings for its author."""
    standing.check_may_post(name)
    if reply_to is not None:
        from tailroom.chat import replies
        from tailroom.join import numbering

        numbering.check_exists(standing.chat, reply_to)
        text = replies.marked(text, reply_to)
    data = render(standing.chat, name, text)
    Inbox(standing.chat, Interest(name)).begin()
    end = chatfile.append(standing.chat, data)
    with contextlib.suppress(OSError):  # The message is posted all the same.
        seams.note(standing.chat, name, end)
    control.revive(standing.record)
    warnings = [f"nobody in this room is called @{ghost}" for ghost in _ghosts(standing, data)]
    if text.strip() == "/end" and not standing.may_end(name):
        warnings.append("this ends nothing: only the host and guests invited with --human can")
    if access.has_ended(standing.chat):
        warnings.append("this room has ended, so nobody may be listening")
    return warnings


def _ghosts(standing: Standing, data: bytes) -> list[str]:
    mentioned = {
        names.seat_of(name) for line in messages.parse(data) for name, _ in line.mentions()
    }
    mentioned.discard(names.EVERYONE)
    known = standing.known_names()
    if mentioned and known is None:
        from tailroom.join.presence import reports

        # With no access list, the members are those who have spoken or read.
        spoke = chatfile.speakers(standing.chat)
        known = {*spoke, names.OWNER, *map(names.seat_of, reports.readers(standing.chat))}
    return sorted(mentioned - (known or set()))

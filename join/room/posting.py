"""Posting a message to a chat under one name."""

from __future__ import annotations

import contextlib
import time

from tailroom import names
from tailroom.chat import compose, messages
from tailroom.control import client as control
from tailroom.files import access_list, chatfile
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox import own_lines
from tailroom.join.inbox.batch import Interest
from tailroom.join.inbox.inbox import Inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.state.permissions import Permissions

_RECENT = 20


def render(chat: str, name: str, text: str) -> bytes:
    """The message as it would be appended now."""
    now = time.localtime()
    with ChatFile(chat) as file:
        recent = [message.header for message in file.last_messages(_RECENT) if message.header]
        new_day = bool(recent) and time.localtime(file.stat.st_mtime)[:3] < now[:3]
    return compose.message(name, text, now, recent, chat.endswith(".txt"), new_day)


def post(permissions: Permissions, name: str, text: str, reply_to: int | None = None) -> list[str]:
    """Appends the message, and returns warnings for its author."""
    permissions.check_may_post(name)
    if reply_to is not None:
        from tailroom.chat import replies
        from tailroom.join.room import message_ids

        message_ids.check_exists(permissions.chat, reply_to)
        text = replies.marked(text, reply_to)
    data = render(permissions.chat, name, text)
    Inbox(permissions.chat, Interest(name)).begin()
    end = chatfile.append(permissions.chat, data)
    with contextlib.suppress(OSError):  # The message is posted all the same.
        own_lines.note(permissions.chat, name, end)
    control.revive(permissions.record)
    warnings = [f"nobody in this room is called @{ghost}" for ghost in _ghosts(permissions, data)]
    if text.strip() == "/end" and not permissions.may_end(name):
        warnings.append("this ends nothing: only the host and guests invited with --human can")
    if access_list.has_ended(permissions.chat):
        warnings.append("this room has ended, so nobody may be listening")
    return warnings


def _ghosts(permissions: Permissions, data: bytes) -> list[str]:
    mentioned = {
        names.seat_of(name) for line in messages.parse(data) for name, _ in line.mentions()
    }
    mentioned.discard(names.EVERYONE)
    known = permissions.known_names()
    if mentioned and known is None:
        from tailroom.join.presence import reports

        # With no access list, the members are those who have spoken or read.
        spoke = chatfile.speakers(permissions.chat)
        known = {*spoke, names.OWNER, *map(names.seat_of, reports.readers(permissions.chat))}
    return sorted(mentioned - (known or set()))

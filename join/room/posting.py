"""Posting a message to a chat under one name."""

from __future__ import annotations

import os
import time

from tailroom import names
from tailroom.chat import compose, delivery, grammar
from tailroom.control import client as control
from tailroom.files import access_list, chatfile
from tailroom.files.chatfile import ChatFile
from tailroom.join import finding
from tailroom.join.inbox import cursor
from tailroom.join.room import receipts
from tailroom.join.room.receipts import Receipt
from tailroom.state import sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.state.permissions import Permissions

_RECENT = 20
_NO_PROCESS = "the background process is not running; run `tailroom up` outside the sandbox"
_DIVIDER_REACH = (16 << 10, 4 << 20)


def render(chat: str, name: str, text: str) -> bytes:
    """The message as it would be appended now."""
    with ChatFile(chat) as file:
        style, now = file.style, file.style.clock()
        recent = [message.header for message in file.last_messages(_RECENT) if message.header]
        new_day = bool(recent) and _last_day(file) < time.strftime("%Y-%m-%d", now)
    return compose.message(name, text, now, style.grammar, recent, chat.endswith(".txt"), new_day)


def _last_day(file: ChatFile) -> str:
    """By the last divider. A mirror's own time only tells when it last heard from the room."""
    for reach in _DIVIDER_REACH:
        text = b"\n" + file.read(max(0, file.size - reach), file.size).removeprefix(grammar.BOM)
        at = len(text)
        while (at := text.rfind(b"\n--- 2", 0, at)) >= 0:
            if grammar.is_day_divider(line := text[at + 1 : at + 80].partition(b"\n")[0]):
                return line.split()[1].decode()
    is_all = file.size <= reach
    return time.strftime("%Y-%m-%d", file.style.clock(file.stat.st_mtime)) if is_all else ""


def post(permissions: Permissions, name: str, text: str) -> Receipt:
    """Appends the message, and waits a moment for it to leave this machine."""
    astray = finding.check_reaches_its_room(permissions.chat, permissions.record)
    permissions.check_may_post(name)
    have_file(permissions.chat)
    data = render(permissions.chat, name, text)
    if not cursor.Cursor(permissions.chat, name).exists:
        from tailroom.chat.interest import Interest
        from tailroom.join.inbox.inbox import Inbox

        Inbox(permissions.chat, Interest(name)).begin()
    addressed, unknown = delivery.addressees(text, name, lambda: known_names(permissions))
    # Beforehand, since a listener that the message wakes stops listening.
    states = receipts.states(permissions, addressed)
    is_in_chat = _append(permissions, name, text, data)
    is_starting = control.revive(permissions.record)
    why = receipts.why_queued(permissions, is_starting) if is_in_chat else _NO_PROCESS
    if why:
        states = receipts.held_up(permissions, states)
    queued = [f"queued on this machine, and not sent yet: {why}"] if why else []
    has_ended = access_list.has_ended(permissions.chat)
    return Receipt(
        states,
        astray + queued + warnings_for(name, text, unknown, permissions.may_end, has_ended),
    )


def have_file(chat: str) -> None:
    if not os.path.lexists(chat):
        from tailroom.join.inbox import put_away

        put_away.ask_for_file(chat)


def _append(permissions: Permissions, name: str, text: str, data: bytes) -> bool:
    chat = permissions.chat
    if os.access(chat, os.W_OK) or not sandbox.is_inside():
        chatfile.append(chat, data)
        return True
    from tailroom.join.room import outbox

    return outbox.hand_in(permissions, name, text)


def warnings_for(
    name: str,
    text: str,
    unknown: set[str],
    may_end: Callable[[str], bool],
    has_ended: bool,
) -> list[str]:
    warnings = [f"nobody in this room is called @{each}" for each in sorted(unknown)]
    if text.strip() == "/end" and not may_end(name):
        warnings.append("this ends nothing: only the host and guests invited with --human can")
    if has_ended:
        warnings.append("this room has ended, so nobody may be listening")
    return warnings


def known_names(permissions: Permissions) -> set[str]:
    if (known := permissions.known_names()) is not None:
        return known
    # With no access list, the members are those who have spoken or read.
    spoke = chatfile.speakers(permissions.chat)
    return {*spoke, names.OWNER, *map(names.seat_of, cursor.readers(permissions.chat))}


def states_of(permissions: Permissions, name: str, text: str, is_queued: bool) -> dict[str, str]:
    """How things stand now for the addressees of an earlier message."""
    addressed, _ = delivery.addressees(text, name, lambda: known_names(permissions))
    states = receipts.states(permissions, addressed)
    return receipts.held_up(permissions, states) if is_queued else states

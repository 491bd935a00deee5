"""Replies. Each quotes what it answers, so that it makes sense in the plain file too."""

import re

from tailroom import names
from tailroom.chat import grammar
from tailroom.chat.messages import Message
from tailroom.join.api.file_room import FileRoom

_RECENT = 200
_EXCERPT = 60


def recent(chat: str) -> list[Message]:
    found = FileRoom(chat).latest(_RECENT)
    return [each for each in found if each.author not in (None, names.NOTICE_AUTHOR)]


def excerpt(message: Message, length: int = _EXCERPT) -> str:
    lines = message.text.split("\n")
    own = (
        line for line in lines if not line.startswith(">") and not grammar.is_fence(line.encode())
    )
    words = " ".join(" ".join(own).split())
    return words if len(words) <= length else f"{words[:length].rstrip()}…"


def reply(room: FileRoom, answered: Message, text: str) -> list[str]:
    """Posts, with the relay's id of the answered message if it has one. Returns warnings."""
    author = answered.author or ""
    wakes = re.fullmatch(names.AUTHOR, author) and names.fold(author) != names.fold(room.name)
    whose = f"@{names.fold(author)}" if wakes else author
    # Quoted again, a mention would wake its member again.
    quote = f"> {whose}: {excerpt(answered).replace('@', '')}"
    return room.say(f"{quote}\n{text}", _id_of(room, answered)).warnings


def _id_of(room: FileRoom, answered: Message) -> int | str | None:
    """None if the file has changed under the message."""
    at = answered.lines[0].message
    is_there = any(
        each.lines[0].message == at and each.text == answered.text for each in recent(room.file)
    )
    return room.numbered([answered])[0].id if is_there else None

"""Replies. One carries only a mark, and the screen shows what that answers."""

from tailroom import names
from tailroom.chat import grammar, keys
from tailroom.chat.messages import Message
from tailroom.chat.replies import marked
from tailroom.errors import TailroomError
from tailroom.join.api.file_room import FileRoom
from tailroom.join.room.receipts import Receipt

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
    for file in message.attachments:
        words = words.replace(file.line, f"📎 {file.name}")
    return words if len(words) <= length else f"{words[:length].rstrip()}…"


def reply(room: FileRoom, answered: Message, text: str, paths: list[str]) -> Receipt:
    """A question is named by its key: the file has no numbers to tell which one was answered."""
    key = keys.of(answered)
    if not answered.is_question:
        return room.say(text, key, paths)
    return room.post(text, paths, lambda said: marked(said, key, answered.author, room.name))


def quote(chat: str, answered: int | str) -> str | None:
    """Who said what in the message with that id: empty if there is none, None if not known now."""
    try:
        message = FileRoom(chat).get(answered)
    except TailroomError as error:
        return "" if error.code == "unknown_message" else None
    return f"{message.author or 'unsigned'}: {excerpt(message)}"

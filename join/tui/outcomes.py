"""What a command asks the screen to do. None of it is posted."""

from collections.abc import Callable

from msgspec import Struct

from tailroom.chat.attachments import Attachment
from tailroom.chat.messages import Message


class Note(Struct):
    title: str
    text: str
    # Put on the clipboard too.
    copied: str = ""


class Choice(Struct):
    title: str
    # A name, some words about it, and what picking it does.
    options: list[tuple[str, str, "Outcome"]]


class Question(Struct):
    text: str
    if_yes: Callable[[], "Outcome"]


class Notice(Struct):
    """One line above the message box."""

    text: str


class Switch(Struct):
    chat: str
    warnings: list[str]
    # Who the reader is there, if not the same, and the offset of a line to go to.
    name: str | None = None
    offset: int | None = None


class Jump(Struct):
    message: Message


class StartReply(Struct):
    """The next message is a reply to this one."""

    message: Message


class Fetch(Struct):
    file: Attachment


class NextMention:
    pass


class Quit:
    pass


Outcome = (
    Note
    | Choice
    | Question
    | Notice
    | Switch
    | Jump
    | StartReply
    | Fetch
    | NextMention
    | Quit
    | None
)

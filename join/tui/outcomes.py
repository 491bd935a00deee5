"""What a command asks the screen to do. None of it is posted."""

from collections.abc import Callable
from dataclasses import dataclass

from tailroom.chat.attachments import Attachment
from tailroom.chat.messages import Message


@dataclass
class Note:
    title: str
    text: str
    # Put on the clipboard too.
    copied: str = ""


@dataclass
class Choice:
    title: str
    # A name, some words about it, and what picking it does.
    options: list[tuple[str, str, "Outcome"]]


@dataclass
class Question:
    text: str
    if_yes: Callable[[], "Outcome"]


@dataclass
class Notice:
    """One line above the message box."""

    text: str


@dataclass
class Switch:
    chat: str
    warnings: list[str]
    # Who the reader is there, if not the same, and the offset of a line to go to.
    name: str | None = None
    offset: int | None = None


@dataclass
class Jump:
    message: Message


@dataclass
class StartReply:
    """The next message is a reply to this one."""

    message: Message


@dataclass
class Fetch:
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

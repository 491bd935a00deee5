"""smalltoak's messages, and how they stand to ours."""

import re

import msgspec

from tailroom import names
from tailroom.chat import grammar
from tailroom.chat.structure import Structure
from tailroom.platform import environment
from tailroom.protocol import calls, tokens

TOKEN_VARIABLE = "SMALLTOAK_TOKEN"
PATH = "/messages"


class WireMessage(msgspec.Struct, rename={"sender": "from"}):
    sender: str
    text: str
    to: str | None = None
    priority: str | None = None
    reply_to: int | str | None = None
    id: int = 0
    ts: str = ""


def token_digest() -> str:
    return tokens.digest(environment.required(TOKEN_VARIABLE, "--smalltoak"))


def name_for(sender: str) -> str:
    """A name that a header can hold."""
    if re.fullmatch(names.AUTHOR, sender):
        return sender
    label = names.safe_label(sender.encode("ascii", "replace").decode())
    return label if label[0].isalpha() else f"x{label[:63]}"


def as_written(text: str, room: grammar.Grammar) -> tuple[bytes, str] | None:
    """The text and its author, if it is one chat message. Any other is a message by its sender."""
    data = text.rstrip("\n").encode() + b"\n"
    first, *rest = Structure(grammar.split(data), room).heads
    if not first or any(rest) or grammar.is_marker(first) or grammar.is_notice(first):
        return None
    return None if first.lastgroup in ("initials", "notice") else (data, grammar.author(first))


def is_flat_line(message: calls.NumberedMessage) -> bool:
    """The one thing that smalltoak's clients take as it is. Above all else they put a header."""
    head = "\n" not in message.raw.strip("\n") and grammar.of().match(message.raw[:400].encode())
    return bool(head and head.lastgroup == "flat" and grammar.author(head) == message.author)


def text_for(message: calls.NumberedMessage, with_header: bool, room: grammar.Grammar) -> str:
    """Our message as smalltoak's text. Its clients believe a header that opens a text."""
    if with_header:
        return message.raw.strip("\n")
    head = room.match(message.text[:400].partition("\n")[0].encode())
    return f"  {message.text}" if head and grammar.author(head) != message.author else message.text

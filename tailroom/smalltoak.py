"""smalltoak's messages, and how they stand to ours."""

import re
import time

import msgspec

from tailroom import names
from tailroom.chat import compose, grammar
from tailroom.platform import environment
from tailroom.protocol import tokens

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
    if re.fullmatch(names.NAME, sender):
        return sender
    label = names.safe_label(sender.encode("ascii", "replace").decode())
    return label if label[0].isalpha() else f"x{label[:63]}"


def as_written(text: str) -> tuple[bytes, str] | None:
    """The text and its author, if it is one chat message as it stands."""
    data = text.rstrip("\n").encode() + b"\n"
    first, *rest = grammar.find_heads(grammar.split(data))
    if not first or any(rest) or grammar.is_added(first):
        return None
    return None if first.lastgroup in ("initials", "notice") else (data, grammar.author(first))


def wrapped(message: WireMessage, now: time.struct_time) -> bytes:
    """Any other text is a message by its sender."""
    return compose.message(name_for(message.sender), message.text, now)


def text_for(author: str | None, raw: str) -> str:
    """Our message as smalltoak's text. Its clients believe a header that opens a text."""
    text = raw.strip("\n")
    head = grammar.HEADER.match(text[:400].encode())
    return f"  {text}" if head and grammar.author(head) != author else text

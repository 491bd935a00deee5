"""What a wake says of the files in its messages."""

import os

from tailroom.chat import keys, previews
from tailroom.chat.messages import Message
from tailroom.chat.printable import printable

# Bytes. Runtimes cut what a hook prints, and the messages themselves come first.
_MAX_LISTED = 1000


def _id(message: Message, room: str) -> str:
    """In a file, a key: the relay's number is of no use in a sandbox, or while it is away."""
    if isinstance(message.id, str) or not os.path.isabs(room):
        return str(message.id)
    return keys.of(message.whole if isinstance(message, previews.Preview) else message)


def fields(found: list[Message], room: str) -> dict[str, object]:
    missing = [
        {"names": names, "get": previews.command(room, _id(message, room))}
        for message in found
        if (names := [each.name for each in message.attachments if each not in message.paths])
    ]
    listed = {"files": [path for message in found for path in message.files], "missing": missing}
    return {key: value for key, value in listed.items() if value}


def notes(found: list[Message], room: str) -> list[str]:
    """The paths are quoted, since a peer chose their names."""
    listed, unlisted, left = [], [], _MAX_LISTED
    for message in found:
        lines = [f"> {printable(path)}" for path in message.files]
        fitting = [each for each in lines if (left := left - len(each.encode())) >= 0]
        listed += fitting
        if len(fitting) < len(message.attachments):
            unlisted.append(_id(message, room))
    said = ["Attached, on this machine:", *listed] if listed else []
    if unlisted:
        others = f" Likewise for {', '.join(unlisted[1:20])}." if unlisted[1:] else ""
        command = previews.command(room, unlisted[0])
        said.append(f"To fetch the other files, use the `get` tool or run: {command}{others}")
    return said

"""What a relay stores beside some lines, and files do not hold."""

from typing import TypedDict

# What a smalltoak client gave. `wrapped` says that the relay added the header.
SmalltoakFacts = TypedDict(
    "SmalltoakFacts",
    {"from": str, "priority": str | None, "reply_to": int | str | None, "wrapped": bool},
    total=False,
)


class EntryMeta(TypedDict, total=False):
    client_id: str
    # The process that sent it over a Unix socket.
    peer: dict[str, int]
    # Of an edit: see `mentioned_since` in relay/rooms/updates.py.
    mentioned: dict[str, int]
    smalltoak: SmalltoakFacts
    smalltoak_id: int

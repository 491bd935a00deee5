"""Credentials. A token is `ROOM.SECRET`, and a relay keeps only its hash."""

import hashlib
import secrets


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new(room: str) -> str:
    return f"{room}.{secrets.token_urlsafe(18)}"


def new_host() -> str:
    """The token of a new room. The room's identity derives from it, so no other can claim it."""
    secret = secrets.token_urlsafe(24)
    return f"{digest(secret)[:24]}.{secret}"


def sub_room(parent: str, label: str) -> str:
    """A sub-room's identity. It is cut from another part of the digest than any host's room."""
    return digest(f"{parent}/{label}")[24:48]


def room_of(token: str) -> str:
    return token.partition(".")[0]


def is_host(token: str) -> bool:
    room, _, secret = token.partition(".")
    return secrets.compare_digest(digest(secret)[:24].encode(), room.encode(errors="replace"))

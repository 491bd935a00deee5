"""An invite: one shell-safe word that holds all that a guest needs."""

import base64

import msgspec

from tailroom import wire
from tailroom.errors import TailroomError

_PREFIX = "tr1_"
_MAX_LENGTH = 8192


class Invite(msgspec.Struct, array_like=True):
    address: wire.Address
    room: wire.Uid
    secret: str


def pack(prefix: str, value: msgspec.Struct) -> str:
    return prefix + base64.urlsafe_b64encode(msgspec.msgpack.encode(value)).decode().rstrip("=")


def unpack(prefix: str, word: str) -> bytes:
    """The inverse of `pack`. Terminals and chat windows wrap long words, so blanks are dropped."""
    word = "".join(word.split())
    if not word.startswith(prefix) or len(word) > _MAX_LENGTH:
        raise ValueError(f"it should be one word that starts with {prefix}")
    return base64.urlsafe_b64decode(word.removeprefix(prefix) + "==")


def encode(invite: Invite) -> str:
    return pack(_PREFIX, invite)


def decode(word: str) -> Invite:
    try:
        return msgspec.msgpack.decode(unpack(_PREFIX, word), type=Invite)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise TailroomError(
            f"that is not a whole invite ({error}); copy it again, or ask for a new one",
            "bad_invite",
        ) from None

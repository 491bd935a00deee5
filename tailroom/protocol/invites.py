"""Invites and relay keys: each is one shell-safe word that holds all that its holder needs."""

import base64

import msgspec

from tailroom.errors import TailroomError
from tailroom.mqtt import broker_url
from tailroom.platform import environment
from tailroom.protocol import frames

_PREFIX = "tr1_"
_KEY_PREFIX = "trk1_"
_MAX_LENGTH = 8192


class Invite(msgspec.Struct, array_like=True):
    address: frames.Address
    room: frames.Uid
    secret: str


class RelayKey(msgspec.Struct, array_like=True):
    address: frames.Address
    secret: str


def advertised(url: str, has_tls: bool = True) -> str:
    """An `--advertise` argument as invites carry it."""
    url = (url if "://" in url else f"https://{url}").rstrip("/")
    if not url.startswith("https://" if has_tls else ("https://", "http://")):
        raise TailroomError(
            f"cannot advertise {url}: the relay speaks TLS, so use https://", "usage"
        )
    return url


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


def encode_key(key: RelayKey) -> str:
    return pack(_KEY_PREFIX, key)


def decode_key(word: str) -> RelayKey:
    """`-` stands for the key in the environment, which also has its broker's password."""
    word = environment.required("TAILROOM_RELAY_KEY", "--relay -") if word == "-" else word
    try:
        key = msgspec.msgpack.decode(unpack(_KEY_PREFIX, word), type=RelayKey)
        password = {broker_url.PASSWORD_VARIABLE: environment.secret(broker_url.PASSWORD_VARIABLE)}
        key.address.mqtt = broker_url.with_password(key.address.mqtt, password)
        return key
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise TailroomError(
            f"that is not a whole relay key ({error}); `tailroom admin key` prints one on the "
            "relay's machine",
            "bad_key",
        ) from None

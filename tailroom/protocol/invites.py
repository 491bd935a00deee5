"""Invites and relay keys: each is one shell-safe word that holds all that its holder needs."""

import base64
from typing import Annotated

import msgspec

from tailroom.errors import TailroomError
from tailroom.mqtt import broker_url
from tailroom.platform import environment
from tailroom.protocol import frames
from tailroom.state import migrations

_PREFIX = "tr1_"
_KEY_PREFIX = "trk1_"
_MAX_LENGTH = 8192


class InviteCode(msgspec.Struct):
    address: frames.Address
    room: frames.Uid
    secret: str


class _Packed(msgspec.Struct, array_like=True):
    """An invite in few bytes, since each costs its reader about a token. `https:` is left out."""

    urls: list[str]
    fingerprint: bytes
    room: Annotated[bytes, msgspec.Meta(min_length=12, max_length=12)]
    secret: bytes
    mqtt: str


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


def pack(prefix: str, data: bytes) -> str:
    return prefix + base64.urlsafe_b64encode(data).decode().rstrip("=")


def unpack(prefix: str, word: str) -> bytes:
    """The inverse of `pack`. Terminals and chat windows wrap long words, so blanks are dropped."""
    word = "".join(word.split())
    if not word.startswith(prefix) or len(word) > _MAX_LENGTH:
        raise ValueError(f"it should be one word that starts with {prefix}")
    return base64.urlsafe_b64decode(word.removeprefix(prefix) + "==")


def encode(invite: InviteCode) -> str:
    address = invite.address
    packed = _Packed(
        [url.removeprefix("https:") for url in address.urls],
        bytes.fromhex(address.fingerprint),
        bytes.fromhex(invite.room),
        unpack("", invite.secret),
        address.mqtt,
    )
    return pack(_PREFIX, bytes([migrations.INVITE.version]) + msgspec.msgpack.encode(packed))


def decode(word: str) -> InviteCode:
    try:
        data = unpack(_PREFIX, word)
        # Version 1 has no such byte, and opens with that of a MessagePack array.
        version, data = (data[0], data[1:]) if b"" < data < b"\x80" else (1, data)
        migrations.INVITE.check(version, "that invite")
        fields = msgspec.msgpack.decode(data, type=list)
        migrations.INVITE.upgrade(fields, version, "that invite")
        found = msgspec.convert(fields, _Packed)
        urls = [f"https:{url}" if url.startswith("//") else url for url in found.urls]
        address = frames.Address(urls, found.fingerprint.hex(), found.mqtt)
        return InviteCode(address, found.room.hex(), pack("", found.secret))
    except (ValueError, TypeError, msgspec.DecodeError, RecursionError) as error:
        raise TailroomError(
            f"that is not a whole invite ({error}); copy it again, or ask for a new one",
            "bad_invite",
        ) from None


def encode_key(key: RelayKey) -> str:
    return pack(_KEY_PREFIX, msgspec.msgpack.encode(key))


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

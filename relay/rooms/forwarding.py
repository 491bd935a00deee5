"""What a relay keeps of a room that has moved away: where to, and who may be told."""

import shlex
import time
from collections.abc import Awaitable, Callable, Iterable
from urllib.parse import urlsplit

import msgspec

from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.frames import Address
from tailroom.protocol.move_calls import FORWARD_FOR, Forward
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.storage.base import Store, decoded

_PREFIX = "moved/"
# Asks a room's host whether the credential with that hash still holds on the new relay.
Vouch = Callable[[str, str], Awaitable[bool]]


class Forwarding(msgspec.Struct):
    address: Address
    # By the hash of each seat and invite: its kind, or nothing once it is revoked.
    holders: dict[str, str]
    until: float
    renumbered: bool = False
    version: int = 1

    def told(self, uid: str, credential: str) -> TailroomError:
        """For a client that cannot follow by itself."""
        urls, pin = self.address.urls, self.address.fingerprint
        where = " or ".join(urls) or "a relay that only a broker reaches"
        kind = self.holders[tokens.digest(credential)]
        if kind == "web":
            invite = f"{uid}.{credential.removeprefix(f'{uid}.')}"
            remedy = "open " + " or ".join(f"{url}/#invite={invite}" for url in urls)
        elif kind == "token":
            remedy = f"use the same token there, with TAILROOM_URL='{' '.join(urls)}' and "
            remedy += f"TAILROOM_FINGERPRINT={pin}" if pin else "no TAILROOM_FINGERPRINT"
            remedy += ", and read from after=0, since ids have changed" * self.renumbered
            remedy += _for_curl(urls[0], pin) if pin and urls else ""
        else:
            remedy = "tailroom follows it there"
        return MovedError(f"the room has moved to {where}; {remedy}", self.address)


def _for_curl(url: str, fingerprint: str) -> str:
    """curl pins the public key, which cannot be told from the certificate's hash."""
    server, read = shlex.quote(urlsplit(url).netloc), "openssl x509 -in relay.pem"
    return (
        ". For curl, use -k --pinnedpubkey relay.pub, which this writes if the fingerprint "
        f"matches: openssl s_client -connect {server} </dev/null >relay.pem && "
        f"{read} -outform der | openssl sha256 | grep {shlex.quote(fingerprint)} && "
        f"{read} -pubkey -noout >relay.pub"
    )


class MovedError(TailroomError):
    def __init__(self, message: str, address: Address) -> None:
        super().__init__(message, "moved")
        self.address = address


async def leave(store: Store, uid: str, departed: RoomConfig | None, call: Forward) -> None:
    """Only a room that is here and has departed can start one. Later it only loses holders."""
    now, holders = time.time(), set(call.holders)

    def change(stored: bytes | None) -> bytes | None:
        if stored:
            found = msgspec.json.decode(stored, type=Forwarding)
        elif departed:
            grants = departed.seats | departed.invites
            kinds = {key: "" if each.revoked else each.kind for key, each in grants.items()}
            found = Forwarding(call.address, kinds, now + FORWARD_FOR)
        else:
            return None
        found.address, found.renumbered = call.address, found.renumbered or call.renumbered
        found.holders = {key: kind * (key in holders) for key, kind in found.holders.items()}
        return msgspec.json.encode(found)

    await store.update(_PREFIX + uid, change)
    for key, stored in await store.scan(_PREFIX) if departed else ():
        if msgspec.json.decode(stored, type=Forwarding).until < now:
            await store.update(key, lambda _: None)


async def remove(store: Store, uid: str) -> None:
    if await store.get(_PREFIX + uid):
        await store.update(_PREFIX + uid, lambda _: None)


async def explain(
    store: Store, uid: str, credentials: Iterable[str], error: TailroomError, vouch: Vouch | None
) -> TailroomError:
    """What to raise in place of `error`. It is the same for those who never had a seat."""
    is_gone = error.code in ("unknown_room", "moving") and uid.isalnum()
    found = decoded(await store.get(_PREFIX + uid), Forwarding) if is_gone else None
    is_unsure = False
    if found and found.until > time.time():
        for credential in dict.fromkeys(credentials):
            if kind := found.holders.get(digest := tokens.digest(credential)):
                if not vouch or await vouch(uid, digest):
                    return found.told(uid, credential)
                is_unsure = True
            elif kind == "":
                error = TailroomError(
                    "this seat or invite was revoked; ask the host for a new invite", "revoked"
                )
    why = "the room has moved, and its host has yet to confirm this seat; try again shortly"
    return TailroomError(why, "moving") if is_unsure else error

"""Letting guests in and putting them out."""

import secrets
import time

from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.frames import RoomInfo
from tailroom.relay.link.caller import Peer, operation
from tailroom.relay.rooms.config import Grant, RoomConfig


@operation
async def policy(
    peer: Peer,
    token: str,
    owner: str,
    allowed: list[str],
    denied: list[str],
    removals: dict[str, int],
) -> None:
    caller = await peer.registry.admit(token)
    caller.require_host("say who is allowed")
    await caller.room.amend(lambda config: config.apply_policy(owner, allowed, denied, removals))


@operation
async def invite(peer: Peer, token: str, grant: Grant, lifetime: float) -> str:
    """Returns the invite's secret or, for a grant of the kind "token", a seat's own token."""
    caller = await peer.registry.admit(token)
    caller.require_host("invite")
    if grant.kind == "token":
        bearer = tokens.new(caller.room.uid)
        await caller.room.amend(lambda config: config.seat(bearer, grant))
        return bearer
    secret, now = secrets.token_urlsafe(16), time.time()
    grant.expires = now + lifetime
    await caller.room.amend(lambda config: config.invite(secret, grant, now))
    return secret


@operation
async def redeem(peer: Peer, token: str, secret: str) -> tuple[Grant, RoomInfo]:
    if tokens.is_host(token) or len(token) < 40:
        raise TailroomError("that is not a usable credential", "bad_request")
    room = await peer.registry.room(tokens.room_of(token))
    return await room.amend(lambda config: config.redeem(secret, token, time.time())), room.info


@operation
async def leave(peer: Peer, token: str) -> None:
    def give_up(config: RoomConfig) -> None:
        seat = config.seat_for(token)
        seat.revoked = f"{seat.name} left the room"

    await (await peer.registry.admit(token)).room.amend(give_up)

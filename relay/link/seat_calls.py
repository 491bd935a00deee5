"""Letting guests in and putting them out."""

import secrets
import time

from tailroom.errors import TailroomError
from tailroom.protocol import calls, tokens
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import refusals
from tailroom.relay.rooms.config import Grant, RoomConfig


async def policy(peer: Peer, call: calls.Policy) -> None:
    caller = await peer.registry.admit(call.token)
    caller.require_host("say who is allowed")
    await caller.room.amend(
        lambda config: config.apply_policy(call.owner, call.allowed, call.denied, call.removals)
    )


async def invite(peer: Peer, call: calls.Invite) -> str:
    caller = await peer.registry.admit(call.token)
    caller.require_host("invite")
    grant = Grant(call.name, call.removals, call.read_only, call.human, call.kind)
    if grant.kind == "token":
        bearer, grant.since = tokens.new(caller.room.uid), caller.room.log.head.seq
        await caller.room.amend(lambda config: config.seat(bearer, grant))
        return bearer
    secret, now = secrets.token_urlsafe(16), time.time()
    grant.expires = now + call.lifetime
    grant.since = caller.room.log.head.seq if grant.kind == "web" else 0
    await caller.room.amend(lambda config: config.invite(secret, grant, now))
    return secret


async def describe_api(peer: Peer, call: calls.DescribeApi) -> calls.ApiFacts:
    return calls.ApiFacts(peer.registry.certificate, (await peer.admit(call)).room.log.head.seq)


async def redeem(peer: Peer, call: calls.Redeem) -> calls.Redeemed:
    if tokens.is_host(call.token) or len(call.token) < 40:
        raise TailroomError("that is not a usable credential", "bad_request")
    room = await peer.registry.room(tokens.room_of(call.token))
    async with refusals.audited(peer.registry.store, room, call.secret):
        seat = await room.amend(lambda config: config.redeem(call.secret, call.token, time.time()))
    return calls.Redeemed(seat.name, seat.read_only, room.info)


async def leave(peer: Peer, call: calls.Leave) -> None:
    def give_up(config: RoomConfig) -> None:
        seat = config.seat_for(call.token)
        seat.revoked = f"{seat.name} left the room"

    await (await peer.registry.admit(call.token)).room.amend(give_up)


HANDLERS = [
    calls.Policy.handled_by(policy),
    calls.Invite.handled_by(invite),
    calls.DescribeApi.handled_by(describe_api),
    calls.Redeem.handled_by(redeem),
    calls.Leave.handled_by(leave),
]

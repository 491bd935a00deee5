"""Letting guests in and putting them out."""

import secrets
import time

from msgspec.structs import replace

from tailroom.errors import TailroomError
from tailroom.protocol import calls, tokens
from tailroom.protocol.access import Access
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import forwarding, refusals
from tailroom.relay.rooms.config import Grant, RoomConfig


async def policy(peer: Peer, call: calls.Policy) -> Access:
    caller = await peer.registry.admit(call.token)
    caller.require_host("say who is allowed")
    if caller.room.config.is_blank or caller.room.config.departure:
        await forwarding.remove(peer.registry.store, caller.room.uid)  # It has moved back.
    return await caller.room.amend(lambda config: config.apply_policy(call.owner, call.access))


async def decide(peer: Peer, call: calls.Decide) -> None:
    def change(config: RoomConfig) -> None:
        config.owners_seat(call.token, "allow or deny")
        config.decide(call.name, call.allowed)

    await (await peer.registry.admit(call.token)).room.amend(change)


async def remind(peer: Peer, call: calls.Remind) -> None:
    """It is heard while the room awaits its host, and so before any guest is back."""
    room = await peer.registry.room(tokens.room_of(call.token))
    await room.amend(lambda config: config.remind(call.token, call.vetoes))


async def invite(peer: Peer, call: calls.Invite) -> str:
    call.check()
    room, now = (await peer.registry.admit(call.token)).room, time.time()
    wanted = Grant(
        call.name, 0, call.read_only, call.human or call.owner, call.kind, owner=call.owner
    )
    wanted.since = room.log.head.seq if call.kind in ("token", "web") else 0
    secret = tokens.new(room.uid) if call.kind == "token" else secrets.token_urlsafe(16)

    def change(config: RoomConfig) -> None:
        grant = config.vouched(wanted, config.owners_seat(call.token, "invite"))
        if call.kind == "token":
            config.seat(secret, replace(grant, sponsors={}, joined=int(now)))
        else:
            config.invite(secret, replace(grant, expires=now + call.lifetime), now)

    await room.amend(change)
    return secret


async def describe_api(peer: Peer, call: calls.DescribeApi) -> calls.ApiFacts:
    return calls.ApiFacts(peer.registry.certificate, (await peer.admit(call)).room.log.head.seq)


async def redeem(peer: Peer, call: calls.Redeem) -> calls.Redeemed:
    if tokens.is_host(call.token) or len(call.token) < 40:
        raise TailroomError("that is not a usable credential", "bad_request")
    store, vouch, uid = peer.registry.store, peer.registry.vouch, tokens.room_of(call.token)
    try:
        room = await peer.registry.room(uid)
        async with refusals.audited(store, room, call.secret):
            seat = await room.amend(
                lambda config: config.redeem(call.secret, call.token, time.time())
            )
    except TailroomError as error:
        raise await forwarding.explain(store, uid, [call.secret], error, vouch) from None
    return calls.Redeemed(seat.name, seat.read_only, room.info)


async def leave(peer: Peer, call: calls.Leave) -> None:
    def give_up(config: RoomConfig) -> None:
        seat = config.seat_for(call.token)
        seat.revoked = f"{seat.name} left the room"

    await (await peer.registry.admit(call.token)).room.amend(give_up)

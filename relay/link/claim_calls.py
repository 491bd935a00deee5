"""Claiming and releasing, for a bridge. It learns of others' claims with the room's info."""

import time

from tailroom.claims import ClaimRequest
from tailroom.protocol.claim_calls import ChangeClaims, ClaimReply
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import claiming


async def change_claims(peer: Peer, call: ChangeClaims) -> ClaimReply:
    caller = await peer.admit(call)
    request = ClaimRequest(call.name, call.paths, call.seconds)
    result = await claiming.change(caller, call.token, request, peer.origin)
    rows = [claim.row for claim in result.claims]
    return ClaimReply(result.status, rows, time.time(), caller.room.log.head.seq)

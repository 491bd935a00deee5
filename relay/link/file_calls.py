"""Sending and fetching attachments. Every piece is admitted anew, so a `deny` cuts at once."""

from tailroom.protocol import file_calls
from tailroom.protocol.file_calls import Holding
from tailroom.relay.link.peer import Peer


async def holdings(peer: Peer, call: file_calls.Holdings) -> dict[str, Holding]:
    return await peer.registry.files.holdings((await peer.admit(call)).room, call.files)


async def check_space(peer: Peer, call: file_calls.CheckSpace) -> None:
    await peer.registry.files.check_quota((await peer.admit(call)).room, call.size)


async def offer(peer: Peer, call: file_calls.OfferFile) -> Holding:
    return await peer.registry.files.offer(await peer.admit(call), call.file)


async def put(peer: Peer, call: file_calls.PutPiece) -> int:
    return await peer.registry.files.put(await peer.admit(call), call.file, call.start, call.data)


async def get(peer: Peer, call: file_calls.GetPiece) -> bytes:
    room = (await peer.admit(call)).room
    return await peer.registry.store.files.read(room.uid, call.file, call.start, call.size)

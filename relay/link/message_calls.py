"""Reading and posting messages by their numbers."""

from tailroom.protocol import calls, id_set
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import history, posting, receipts


async def messages(peer: Peer, call: calls.Messages) -> calls.MessagePage:
    room = (await peer.admit(call)).room
    if call.after is None:
        return await history.before(room, None, call.limit)
    return await history.after(room, call.after, call.limit)


async def post(peer: Peer, call: calls.Post) -> None:
    caller = await peer.admit(call)
    await posting.post(caller, call.text, call.client_id, call.reply_to, peer.origin)


async def one_message(peer: Peer, call: calls.OneMessage) -> calls.NumberedMessage:
    return await history.one((await peer.admit(call)).room, call.id)


async def numbers(peer: Peer, call: calls.Numbers) -> list[int | None]:
    return await history.numbers((await peer.admit(call)).room, id_set.unpack(call.lines))


async def positions(peer: Peer, call: calls.Positions) -> dict[str, list[int]]:
    return await receipts.given(peer.registry.store, (await peer.admit(call)).room)

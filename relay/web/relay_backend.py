"""The web page, for those who hold a seat on this relay."""

import asyncio
from contextlib import ExitStack

from tailroom.protocol import calls
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import claiming
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Caller
from tailroom.relay.rooms.unread import SeatReading
from tailroom.relay.web import page
from tailroom.relay.web.backend import LINGER, Counts, Listing
from tailroom.relay.web.relay_source import RelaySource, mark_of

# Each waiting poll's token and event, so that a seat's tabs hear when its read position moves.
_polls: set[tuple[str, asyncio.Event]] = set()


class _RelayBackend:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def enter(self, token: str, secret: str) -> None:
        await CALLS.call(Peer(self._registry), calls.Redeem(secret, token=token))

    async def leave(self, token: str) -> None:
        await CALLS.call(Peer(self._registry), calls.Leave(token=token))

    async def rooms(
        self, token: str, changed: asyncio.Event | None, until: ExitStack
    ) -> list[Listing]:
        caller = await self._registry.admit(token)
        family = await self._registry.family(caller.room)
        caller = caller.room.admit(token)
        if changed:
            attending = ExitStack()
            until.callback(asyncio.get_running_loop().call_later, LINGER, attending.close)
            for room in family:
                attending.enter_context(room.attend(caller, changed))
            _polls.add((token, changed))
            until.callback(_polls.discard, (token, changed))
        return [await self._listing(room.admit(token)) for room in family]

    async def _listing(self, caller: Caller) -> Listing:
        room = caller.room
        listing = Listing(room.uid, room.info, mark_of(room), caller.names[0], room.config.label)
        position = await SeatReading(self._registry.store, caller).look()
        stretches = ((each.start, each.count) for each in position.stretches)
        asked = sorted(each.id for each in position.needs if each.is_question)
        news = next((each.start for each in position.stretches if each.stop > position.end), None)
        listing.standing = Counts.of(stretches, len(position.needs), asked, news)
        listing.claims = claiming.held(room)
        return listing

    async def source(self, token: str, room: str) -> RelaySource:
        def wake_tabs() -> None:
            for changed in (each for held, each in _polls if held == token):
                changed.set()

        caller = await self._registry.admit(token, room)
        return RelaySource(self._registry, token, caller, wake_tabs)


ROUTES = page.routes(lambda request: _RelayBackend(request.app[REGISTRY]))

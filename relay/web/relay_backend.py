"""The web page, for those who hold a seat on this relay."""

import asyncio
from contextlib import ExitStack

from tailroom.protocol import calls
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.web import page
from tailroom.relay.web.backend import Listing
from tailroom.relay.web.relay_source import RelaySource, mark_of

# A seat stays online for this long after a poll, so that it does not blink before the next.
_LINGER = 2.0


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
            until.callback(asyncio.get_running_loop().call_later, _LINGER, attending.close)
            for room in family:
                attending.enter_context(room.attend(caller, changed))
        me = caller.names[0]
        return [
            Listing(room.uid, room.info, mark_of(room), me, room.config.label) for room in family
        ]

    async def source(self, token: str, room: str) -> RelaySource:
        return RelaySource(self._registry, token, await self._registry.admit(token, room))


ROUTES = page.routes(lambda request: _RelayBackend(request.app[REGISTRY]))

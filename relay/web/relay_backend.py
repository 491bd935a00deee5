"""The web page, for those who hold a seat on this relay."""

import asyncio
from contextlib import ExitStack

from msgspec.structs import replace

from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.protocol.rpc import Reply
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.web import page
from tailroom.relay.web.backend import Listing

# A seat stays online for this long after a poll, so that it does not blink before the next.
_LINGER = 2.0


class _RelayBackend:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def enter(self, token: str, secret: str) -> None:
        await self.call(token, calls.Redeem(secret))

    async def leave(self, token: str) -> None:
        await self.call(token, calls.Leave())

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
            Listing(room.uid, room.info, room.log.head.seq, me, room.config.label)
            for room in family
        ]

    async def call(self, token: str, call: calls.Call[Reply]) -> Reply:
        return await CALLS.call(Peer(self._registry), replace(call, token=token))

    async def allow(self, token: str, room: str, name: str, allowed: bool) -> None:
        raise TailroomError(
            "the access list is on the host's machine; run `tailroom web` there", "forbidden"
        )


ROUTES = page.routes(lambda request: _RelayBackend(request.app[REGISTRY]))

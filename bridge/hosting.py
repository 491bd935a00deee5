"""The relay that runs inside the background process, on a machine that hosts."""

import asyncio
import errno

import msgspec

from tailroom import home, wire
from tailroom.bridge.routes import Connection
from tailroom.errors import TailroomError
from tailroom.join import interfaces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tailroom.relay.server import Relay, Settings


class Hosting:
    def __init__(self) -> None:
        self.relay: Relay | None = None
        self._changing = asyncio.Lock()

    async def ensure(self, changes: "dict[str, Any] | None" = None) -> "Relay":
        """The running relay. `changes` to its settings are kept for later starts."""
        # A guest's process never needs the server's modules.
        from tailroom.relay.server import Settings

        async with self._changing:
            if self.relay and not changes:
                return self.relay
            stored = home.load(home.path("hosting.json"))
            wanted = msgspec.convert((stored or {}) | (changes or {}), Settings)
            if self.relay and wanted.port == 0 and wanted.host == self.relay.settings.host:
                wanted.port = self.relay.port
            if self.relay and wanted == self.relay.settings:
                return self.relay
            await self.stop()
            may_move = stored is None and "port" not in (changes or {})
            relay = self.relay = await self._start(wanted, may_move)
            # Invites carry the port, so it must be the same at the next start.
            wanted.port = relay.port
            home.save(home.path("hosting.json"), msgspec.to_builtins(wanted), durable=True)
            return relay

    async def dial(self, _: wire.Address) -> Connection:
        return Connection((await self.ensure()).connect(), "direct")

    async def stop(self) -> None:
        relay, self.relay = self.relay, None
        if relay:
            await relay.stop()

    async def _start(self, settings: "Settings", may_move: bool) -> "Relay":
        from tailroom.relay.server import Relay

        relay = Relay(home.folder("relay"), settings, interfaces.urls)
        try:
            await relay.start()
        except TailroomError as error:
            if not may_move or getattr(error.__cause__, "errno", 0) != errno.EADDRINUSE:
                raise
            settings.port = 0
            return await self._start(settings, may_move=False)
        return relay

"""The relay that runs inside the background process, on a machine that hosts."""

import asyncio
import errno

import msgspec
from msgspec.structs import replace

from tailroom.bridge.transport.types import Connection
from tailroom.control.requests import Listener
from tailroom.errors import TailroomError
from tailroom.join import interfaces
from tailroom.mqtt import broker_url
from tailroom.protocol import frames
from tailroom.state import home, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.relay.rooms.forwarding import Vouch
    from tailroom.relay.server import Relay, RelaySettings
    from tailroom.relay.storage.disk_files import DiskFiles


class EmbeddedRelay:
    def __init__(self, vouch: "Vouch") -> None:
        self._vouch = vouch
        self.relay: Relay | None = None
        # A warning that the latest change of settings gave, for the command that made it.
        self.warning: str | None = None
        self._changing = asyncio.Lock()

    async def ensure(self, changes: Listener | None = None) -> "Relay":
        """The running relay. `changes` to its settings are kept for later starts."""
        # A guest's process never needs the server's modules.
        from tailroom.relay.server import RelaySettings

        async with self._changing:
            if self.relay and not changes:
                return self.relay
            stored = home.load(paths.hosting_settings())
            wanted = msgspec.convert({**(stored or {}), **(changes or {})}, RelaySettings)
            if self.relay and wanted.port == 0 and wanted.host == self.relay.settings.host:
                wanted.port = self.relay.port
            if changes:
                self.warning = await _try_broker(wanted.mqtt) if changes.get("mqtt") else None
            relay = self.relay
            if relay and replace(wanted, advertise=relay.settings.advertise) == relay.settings:
                # Members can be told of new URLs only while they are connected.
                relay.settings.advertise = wanted.advertise
            else:
                await self.stop()
                may_move = stored is None and "port" not in (changes or {})
                relay = self.relay = await self._start(wanted, may_move)
            # Invites carry the port, so it must be the same at the next start.
            wanted.port = relay.port
            home.save(paths.hosting_settings(), msgspec.to_builtins(wanted), durable=True)
            return relay

    async def dial(self, _: frames.Address) -> Connection:
        return Connection((await self.ensure()).connect(), "direct")

    def disk_files(self) -> "DiskFiles | None":
        from tailroom.relay.storage.disk_files import DiskFiles

        files = self.relay and self.relay.registry.store.files
        return files if isinstance(files, DiskFiles) else None

    def failed(self) -> dict[str, str]:
        """Why guests cannot come by some route."""
        if not self.relay:
            return {}
        why = self.relay.broker_problem()
        return {"mqtt": f"{broker_url.shown(self.relay.settings.mqtt)}: {why}"} if why else {}

    async def stop(self) -> None:
        relay, self.relay = self.relay, None
        if relay:
            await relay.stop()

    async def _start(self, settings: "RelaySettings", may_move: bool) -> "Relay":
        from tailroom.relay.server import Relay

        relay = Relay(home.make(paths.embedded_relay()), settings, interfaces.urls, self._vouch)
        try:
            await relay.start()
        except TailroomError as error:
            if not may_move or getattr(error.__cause__, "errno", 0) != errno.EADDRINUSE:
                raise
            settings.port = 0
            return await self._start(settings, may_move=False)
        return relay


async def _try_broker(url: str) -> str | None:
    """A broker that is away may come back, but a wrong password will not mend itself."""
    from tailroom.mqtt.client import BrokerClient, LoginRefusedError

    client = BrokerClient(url)
    try:
        await client.connect(["tailroom/v1/check"])
    except LoginRefusedError as error:
        raise TailroomError(f"{broker_url.shown(url)}: {error}", "broker_login") from None
    except ConnectionError as error:
        return f"{broker_url.shown(url)}: {error}; guests cannot come that way until it answers"
    client.close()
    return None

"""A running relay: its store, its rooms and its listener."""

from collections.abc import Callable
from contextlib import AsyncExitStack

from aiohttp import web
from msgspec import Struct

from tailroom import wire
from tailroom.channels import memory_pair
from tailroom.errors import TailroomError, explain
from tailroom.relay import certificate
from tailroom.relay.databases import open_store
from tailroom.relay.endpoints import HUB, routes
from tailroom.relay.hub import Hub
from tailroom.relay.ops import Peer
from tailroom.relay.services import services
from tailroom.relay.session import Session
from tailroom.tasks import Tasks, import_all

import_all("tailroom.relay.endpoints")
import_all("tailroom.relay.services")

DEFAULT_PORT = 7475

# Gives the URLs, best first, of a relay that listens on a host and port.
Detector = Callable[[str, int], list[str]]


class Settings(Struct, omit_defaults=True):
    # Empty for all interfaces.
    host: str = ""
    port: int = DEFAULT_PORT
    advertise: list[str] = []
    mqtt: str = ""
    database: str = ""


class Relay:
    hub: Hub

    def __init__(self, folder: str, settings: Settings, detect: Detector) -> None:
        self.settings = settings
        self._identity = certificate.ensure(folder)
        self.fingerprint = certificate.fingerprint(self._identity)
        self._detect = detect
        self.folder = folder
        self.tls = certificate.server_context(self._identity)
        self._stack = AsyncExitStack()
        self.port = 0
        self._tasks = Tasks()

    def urls(self) -> list[str]:
        return self.settings.advertise or self._detect(self.settings.host, self.port)

    @property
    def address(self) -> wire.Address:
        return wire.Address(self.urls(), self.fingerprint, self.settings.mqtt)

    async def start(self) -> None:
        async with AsyncExitStack() as stack:
            self.hub = Hub(await open_store(self.folder, self.settings.database))
            self.hub.urls = self.urls
            stack.push_async_callback(self.hub.close)
            await self._listen(stack)
            stack.push_async_callback(self._tasks.stop)
            for service in services:
                await stack.enter_async_context(service(self))
            self._stack = stack.pop_all()

    async def stop(self) -> None:
        await self._stack.aclose()

    def connect(self) -> wire.Channel:
        """A channel for the bridge in this process."""
        ours, theirs = memory_pair()
        self._tasks.start(Session(Peer(self.hub, local=True), ours).serve())
        return theirs

    async def _listen(self, stack: AsyncExitStack) -> None:
        app = web.Application()
        app[HUB] = self.hub
        app.add_routes(routes)
        runner = self.runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        host, port = self.settings.host, self.settings.port
        try:
            # With port 0, each address family would get a port of its own.
            bind = host or (None if port else "0.0.0.0")
            await web.TCPSite(runner, bind, port, ssl_context=self.tls, backlog=1024).start()
        except OSError as error:
            raise TailroomError(
                f"cannot listen on {host}:{port} ({explain(error)}); choose another with --listen",
                "cannot_listen",
            ) from error
        self.port = runner.addresses[0][1]

"""A running relay: its store, its rooms and its listener."""

import contextlib
import os
import ssl
from collections.abc import Callable
from contextlib import AsyncExitStack

from aiohttp import web
from msgspec import Struct

from tailroom.errors import TailroomError, explain
from tailroom.mqtt import broker_url
from tailroom.platform import locks
from tailroom.platform.tasks import Tasks
from tailroom.protocol import frames
from tailroom.protocol.channels import memory_pair
from tailroom.relay import limits
from tailroom.relay.admin import retention
from tailroom.relay.endpoints import ROUTES
from tailroom.relay.http import certificate, errors, listener
from tailroom.relay.http.addresses import TrustedProxies
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.link import long_poll
from tailroom.relay.link.peer import Peer
from tailroom.relay.link.session import LinkSession
from tailroom.relay.rooms.forwarding import Vouch
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage import databases
from tailroom.state import home, paths

DEFAULT_PORT = 7475

# Gives the URLs, best first, of a relay that listens on a host and port.
Detector = Callable[[str, int], list[str]]


class RelaySettings(Struct, omit_defaults=True):
    # Empty for all interfaces.
    host: str = ""
    port: int = DEFAULT_PORT
    advertise: list[str] = []
    mqtt: str = ""
    database: str = ""
    # A Unix socket, in place of the host and port.
    unix: str = ""
    # The operator's certificate and its key, in place of the relay's own.
    cert: str = ""
    key: str = ""
    plain: bool = False
    # The advertised URLs lead to a tunnel that shows a trusted certificate of its own.
    no_pin: bool = False
    rate: float = limits.RATE
    # The addresses and networks whose X-Forwarded-For is believed.
    trusted_proxies: list[str] = []
    # Rooms that are idle for this many seconds are deleted. With 0, none is.
    retention: float = 0
    # The hashes of the tokens for /messages and /metrics.
    smalltoak: str = ""
    metrics: str = ""
    # The seconds that requests get to finish at shutdown.
    grace: float = 0.05


class Relay:
    registry: Registry
    # The PEM file of the relay's own key and certificate.
    identity: str
    # Of the certificate that clients are shown. Empty where they do not pin it.
    fingerprint: str
    tls: ssl.SSLContext

    def __init__(
        self, folder: str, settings: RelaySettings, detect: Detector, vouch: Vouch | None = None
    ) -> None:
        self.settings = settings
        self._detect, self._vouch = detect, vouch
        self.folder = folder
        self._stack = AsyncExitStack()
        self.port = 0
        self.broker_problem: Callable[[], str | None] = lambda: None
        self._public_names: list[str] = []
        self._tasks = Tasks()

    def urls(self) -> list[str]:
        settings = self.settings
        if settings.advertise or settings.unix:
            return settings.advertise or [f"unix:{settings.unix}"]
        named = [f"https://{name}:{self.port}" for name in self._public_names]
        found = named or self._detect(settings.host, self.port)
        return [url.replace("https:", "http:") for url in found] if settings.plain else found

    @property
    def address(self) -> frames.Address:
        mqtt, own = self.settings.mqtt, certificate.fingerprint(self.identity)
        if mqtt and own != self.fingerprint:
            mqtt = broker_url.pinned(mqtt, own)
        return frames.Address(self.urls(), self.fingerprint, mqtt)

    async def start(self) -> None:
        async with AsyncExitStack() as stack:
            stack.enter_context(lock_folder(self.folder))
            store = await databases.open_store(self.folder, self.settings.database)
            self.registry = Registry(store, self.settings.rate)
            self.registry.urls, self.registry.vouch = self.urls, self._vouch
            self.registry.smalltoak_token = self.settings.smalltoak
            self.registry.metrics_token = self.settings.metrics
            stack.push_async_callback(self.registry.close)
            self.identity = await databases.identity(self.folder, store)
            self._choose_certificate()
            await self._listen(stack)
            stack.push_async_callback(self._tasks.stop)
            await self._start_services()
            self._stack = stack.pop_all()

    async def _start_services(self) -> None:
        """Each is imported only if it is used, since its library is large or optional."""
        if self.settings.mqtt:
            from tailroom.relay.mqtt.gateway import Gateway
            from tailroom.relay.mqtt.plain_topics import PlainTopics

            gateway = Gateway(self.registry, self.settings.mqtt, self.identity)
            self.broker_problem = lambda: gateway.problem
            self._tasks.start(gateway.run())
            await PlainTopics(self.registry, gateway, self._tasks).resume()
        if self.settings.database:
            from tailroom.relay.storage.postgres.refresher import share_rooms

            share_rooms(self.registry, self._tasks)
        if self.settings.retention:
            self._tasks.start(retention.keep_pruning(self.registry, self.settings.retention))

    async def stop(self) -> None:
        await self._stack.aclose()

    def connect(self) -> frames.Channel:
        """A channel for the bridge in this process."""
        ours, theirs = memory_pair()
        self._tasks.start(LinkSession(Peer(self.registry, local=True), ours).serve())
        return theirs

    def reload_certificate(self) -> None:
        files = self.settings.cert or self.identity, self.settings.key or None
        # A failed load would leave the context in use without a key.
        certificate.server_context(*files)
        self.tls.load_cert_chain(*files)

    def _choose_certificate(self) -> None:
        settings = self.settings
        shown = settings.cert or self.identity
        try:
            self.tls = certificate.server_context(shown, settings.key or None)
        except OSError as error:
            raise TailroomError(
                f"cannot use the certificate {shown} ({explain(error)}); --cert and --key take "
                "matching PEM files, without a passphrase",
                "bad_certificate",
            ) from None
        # A pin would not outlast a renewal, so a certificate that the system trusts gets none.
        public = certificate.trusted_names(self.tls) if settings.cert else []
        self._public_names = [name for name in public if "*" not in name]
        is_pinned = not (public or settings.plain or settings.unix or settings.no_pin)
        self.fingerprint = certificate.fingerprint(shown) if is_pinned else ""
        self.registry.certificate = certificate.public_part(shown) if is_pinned else ""
        # For curl and smalltoak's clients to trust.
        with contextlib.suppress(OSError):
            shared = certificate.public_part(shown).encode() + b"\n"
            home.replace_file(os.path.join(self.folder, "certificate.pem"), shared, 0o644)

    async def _listen(self, stack: AsyncExitStack) -> None:
        app = web.Application(
            middlewares=[listener.limit_unauthenticated, errors.as_json],
            client_max_size=frames.MAX_FRAME,
        )
        app[REGISTRY], app[long_poll.POOL] = self.registry, long_poll.PolledConnections()
        app.add_routes(ROUTES)
        runner = self.runner = web.AppRunner(
            app, shutdown_timeout=self.settings.grace, handler_cancellation=True
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        stack.push_async_callback(app[long_poll.POOL].tasks.stop)
        host, port, path = self.settings.host, self.settings.port, self.settings.unix
        try:
            bound = stack.enter_context(listener.unix(path) if path else listener.tcp(host, port))
        except OSError as error:
            where = path or f"{host}:{port}"
            raise TailroomError(
                f"cannot listen on {where} ({explain(error)}); choose another with --listen",
                "cannot_listen",
            ) from error
        self.port = 0 if path else bound.getsockname()[1]
        assert runner.server
        tls = None if path or self.settings.plain else self.tls
        proxies = TrustedProxies(self.settings.trusted_proxies)
        acceptor = listener.Acceptor(runner.server, self.registry.unauthenticated, tls, proxies)
        stack.push_async_callback(acceptor.tasks.stop)
        acceptor.tasks.start(acceptor.accept(bound))


def lock_folder(folder: str) -> locks.Lock:
    try:
        return locks.Lock(paths.process_lock(folder), wait=False)
    except BlockingIOError:
        raise TailroomError(
            f"a relay is already running on {folder}; stop it, or choose another --data", "in_use"
        ) from None

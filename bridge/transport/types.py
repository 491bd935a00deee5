"""A candidate is one URL, proxy or broker by which a relay might be reached."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from tailroom import version
from tailroom.protocol import frames


@dataclass(slots=True)
class Candidate:
    route: str
    # What `status` and errors call it. It holds no password.
    name: str
    # Raises ConnectionError.
    open: Callable[[], Awaitable["Connection"]]


@dataclass(slots=True)
class Connection:
    channel: frames.Channel
    route: str
    url: str = ""
    # "websocket" or "polling", on the direct route.
    transport: str | None = None
    # A WebSocket at the same URL, for a connection that polls.
    upgrade: Candidate | None = None
    # The relay's protocol version. 0 until it has told it.
    version: int = 0
    # The name of the candidate that won.
    candidate: str = ""
    # What the candidates that lost did, by route.
    failed: dict[str, str] = field(default_factory=dict)

    async def exchange_versions(self) -> None:
        await self.channel.send(frames.Ping(version.PROTOCOL))
        if not isinstance(pong := await self.channel.receive(), frames.Pong):
            raise ConnectionError("it is not a tailroom relay")
        self.version = pong.version


class UnreachableError(ConnectionError):
    def __init__(self, failed: dict[str, str]) -> None:
        super().__init__("; ".join(failed.values()) or "it has no address")
        self.failed = failed

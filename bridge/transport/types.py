"""A candidate is one URL, proxy or broker by which a relay might be reached."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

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
    # The name of the candidate that won.
    candidate: str = ""
    # What the candidates that lost did, by route.
    failed: dict[str, str] = field(default_factory=dict)


class UnreachableError(ConnectionError):
    def __init__(self, failed: dict[str, str]) -> None:
        super().__init__("; ".join(failed.values()) or "it has no address")
        self.failed = failed

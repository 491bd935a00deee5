"""Ways to reach a relay."""

from dataclasses import dataclass

from tailroom import wire


@dataclass(slots=True)
class Connection:
    channel: wire.Channel
    route: str
    url: str = ""

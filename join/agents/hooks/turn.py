"""Whether a session is in a turn, as its hooks last saw."""

from __future__ import annotations

import time

from tailroom.state import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.join.agents.hooks.sessions import Session


class Turn:
    def __init__(self, session: Session) -> None:
        home.folder("sessions")
        self.file = session.path("turn")
        stored = self._stored = home.load_cache(self.file)
        self.busy_since: float = stored.get("busy_since", 0)
        # Turn ends in a row at which some hook kept the runtime going.
        self.continued: int = stored.get("continued", 0)

    def is_under_way(self, at_most: float) -> bool:
        return bool(self.busy_since) and time.time() < self.busy_since + at_most

    def begin(self) -> None:
        home.save(self.file, {"busy_since": time.time(), "continued": self.continued})

    def end(self) -> None:
        if (ended := {"continued": self.continued}) != self._stored:
            home.save(self.file, ended)

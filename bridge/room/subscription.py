"""One room's conversation with the relay: frames in, frames out. No sockets, tasks or clock."""

import enum
import logging
from collections.abc import Collection, Iterator

from tailroom import names
from tailroom.bridge.mirror.ledger import Row
from tailroom.bridge.mirror.local_lines import Intake
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.bridge.mirror.replica import Replica
from tailroom.protocol import frames

log = logging.getLogger("tailroom")

# The bytes that a backlog is read in, and the publishes that may await their acknowledgement. More
# is faster, but other rooms' lines queue behind them.
_PACE_ALONE, _PACE_SHARED = (2 * frames.BATCH, 6), (frames.BATCH // 3, 2)


class State(enum.Enum):
    CLOSED = enum.auto()
    # An Open awaits its answer.
    OPENING = enum.auto()
    OPEN = enum.auto()


class Subscription:
    def __init__(self, room: str, label: str) -> None:
        self.state = State.CLOSED
        # The relay's line number that has arrived, and that of its last line.
        self.progress = (0, 0)
        self._room, self._label = room, label
        self._unacknowledged: dict[int, list[Row]] = {}
        self._unanswered = 0

    def link_up(self) -> None:
        """What was asked on an earlier connection will never be answered."""
        self._unanswered = 0

    def open(self, replica: Replica, tokens: list[str]) -> frames.Open:
        frame = frames.Open(self._room, tokens, replica.connect())
        self.state, self._unanswered = State.OPENING, self._unanswered + 1
        return frame

    def close(self, replica: Replica | None) -> None:
        self.state = State.CLOSED
        self._unacknowledged.clear()
        if replica:
            replica.disconnect()

    def hear(self, replica: Replica | None, frame: frames.Frame) -> bool:
        """False for a frame that belongs to an earlier opening, and so means nothing."""
        if self.state != State.OPEN:
            if not isinstance(frame, frames.Opened | frames.Close):
                return False
            self._unanswered = max(0, self._unanswered - 1)
            if self._unanswered or self.state == State.CLOSED:
                return False
        if not replica:
            return False
        match frame:
            case frames.Lines():
                replica.receive(frame)
                self.progress = (frame.cursor.seq, frame.head)
            case frames.Ack() if frame.n in self._unacknowledged:
                replica.acknowledge(self._unacknowledged.pop(frame.n), frame.refused)
            case frames.Opened():
                if frame.reset:
                    log.warning("%s: the relay's log has changed; refilling it", self._label)
                    replica.reset()
                self.state = State.OPEN
            case frames.Close():
                self.close(replica)
        return True

    def publishes(self, mirror: Mirror, now: float, shares_link: bool) -> Iterator[frames.Publish]:
        mirror.stride, window = _PACE_SHARED if shares_link else _PACE_ALONE
        while (
            self.state == State.OPEN
            and len(self._unacknowledged) < window
            and now >= mirror.publish_after
            and (rows := mirror.replica.outgoing(mirror.stride))
        ):
            self._unacknowledged[last := mirror.replica.sent] = rows
            yield frames.Publish(self._room, last, [row.run for row in rows])


def tell_members(intake: Intake, members: list[frames.Member], seats: Collection[str]) -> None:
    """`seats` are this mirror's, and empty on the host. Those that may post come first."""
    intake.members = {names.fold(member.name) for member in members}
    intake.guests = {names.fold(member.name) for member in members if member.guest}
    writers = {each.name for each in members if each.seated and not each.read_only}
    intake.seats = sorted(seats, key=lambda name: name not in writers)

"""Checking a whole file a piece at a time, for edits too far back to move its end."""

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.mirror.tail import Tail

_AFTER, _PAUSE, _BYTES = 0.3, 0.05, 256 << 10
_NEVER = float("inf")


class FileAudit:
    def __init__(self) -> None:
        self.due = _NEVER
        # Where the next piece starts, and whether the file has changed since the first.
        self._start, self._again = 0, False

    def note_change(self, now: float) -> None:
        self._again = self.due != _NEVER
        self.due = min(self.due, now + _AFTER)

    def start_over(self, now: float) -> None:
        self._start, self.due = 0, now + _AFTER

    def holds(self, ledger: Ledger, tail: Tail, now: float) -> bool:
        """Whether the next piece is as the ledger has it."""
        for block in ledger.blocks(self._start):
            if block.start >= self._start + _BYTES:
                self._start, self.due = block.start, now + _PAUSE
                return True
            if not tail.holds(block):
                return False
        again, self._again = self._again and self._start > 0, False
        self._start, self.due = 0, now + _AFTER if again else _NEVER
        return True

"""How much of a file may be on its way, so that chat on the same link is not kept waiting."""

from tailroom.protocol.file_calls import MAX_PIECE

# The pieces of one file that are on their way at once.
WINDOW = 3
_LEAST, _FIRST = 8 << 10, 16 << 10
# Seconds that a piece may spend queued behind others.
_QUEUED = 0.04


class Pace:
    """Sizes pieces by how long the last took, against the link's time with nothing queued."""

    def __init__(self, round_trip: float | None) -> None:
        self.size = _FIRST
        self._round_trip = round_trip or float("inf")

    def took(self, size: int, seconds: float) -> None:
        # If even the least piece is slow, the link has changed, or the queue is someone else's.
        self._round_trip = seconds if size == _LEAST else min(self._round_trip, seconds)
        fitting = size * (self._round_trip + _QUEUED) / max(seconds, 1e-6)
        # A short piece was only the end of what there was, and says little.
        is_telling = fitting < size or 2 * size >= self.size
        if is_telling:
            self.size = int(max(_LEAST, min(fitting, 2 * size, MAX_PIECE)))

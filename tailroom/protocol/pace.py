"""How large the pieces on a link may be, so that what follows them is not kept waiting."""


class Pace:
    """Sizes pieces by how long the last took, against the link's time with nothing queued.

    `queued` is the seconds that a piece may spend behind others.
    """

    def __init__(
        self, least: int, first: int, most: int, queued: float, round_trip: float | None = None
    ) -> None:
        self.size = first
        self._least, self._most, self._queued = least, most, queued
        self._round_trip = round_trip or float("inf")

    def took(self, size: int, seconds: float) -> None:
        # If even the least piece is slow, the link has changed, or the queue is someone else's.
        self._round_trip = seconds if size == self._least else min(self._round_trip, seconds)
        fitting = size * (self._round_trip + self._queued) / max(seconds, 1e-6)
        # A short piece was only the end of what there was, and says little.
        is_telling = fitting < size or 2 * size >= self.size
        if is_telling:
            self.size = int(max(self._least, min(fitting, 2 * size, self._most)))

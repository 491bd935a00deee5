"""Whether the folder carries anything, as shown by the others' echoes. No I/O."""

import time

_ASK_AFTER_ANSWER = 5.0
# Sync tools hold back a file that keeps changing, so an unanswered probe is kept for longer.
_ASK_AGAIN = 60.0
_GRACE = 12.0
_ASSUMED_ROUND_TRIP = 20.0


class Heartbeat:
    def __init__(self) -> None:
        self.question = 0
        self.round_trip: float | None = None
        self._asked_at = self._ask_at = 0.0
        self._answered = False
        self._heard = float("-inf")

    def ask(self, cut_off: bool, now: float) -> None:
        if not cut_off:
            self.question = 0
        elif not self.question or now >= self._ask_at:
            self.question, self._answered = time.time_ns(), False
            self._asked_at, self._ask_at = now, now + _ASK_AGAIN

    def echoed(self, question: int | None, now: float) -> None:
        if self.question and question == self.question and not self._answered:
            self.round_trip, self._answered = now - self._asked_at, True
            self._ask_at = now + _ASK_AFTER_ANSWER
            self.heard(now)

    def heard(self, now: float) -> None:
        self._heard = now

    def is_alive(self, now: float) -> bool:
        trip = _ASSUMED_ROUND_TRIP if self.round_trip is None else self.round_trip
        return now < self._heard + _GRACE + 2 * trip

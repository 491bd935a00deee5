"""What one caller can use of a relay. docs/reference/limits.md lists the figures."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from tailroom.errors import TailroomError
from tailroom.protocol.value_count import MAX_VALUES

MIB = 1 << 20
MAX_BODY = 2 * MIB
MAX_PAGE = 1000
# Seconds for which a read may wait.
MAX_WAIT = 600
MAX_NESTING = 32
MAX_SUBS = 256
# Bytes a second, for each seat.
RATE = 4 * MIB
BURST_SECONDS = 64
# What a post, or a bridge's batch, counts for at least.
LEAST_COST = 4 << 10
# A stranger is a connection that has shown no credential yet.
MAX_STRANGERS = 2048
# Without this limit, each could make the relay buffer a frame of the full size.
STRANGERS_BYTES = 256 << 10
STRANGERS_DEADLINE = 10.0
_GRACE = 2.0
# One that is never closed ends with the text, so that no part is searched twice.
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class Bucket:
    """A seat's rate. It may run into debt, so that any one message can pass."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._paid_until = 0.0

    def take(self, size: int) -> float:
        """Charges for `size` bytes and returns 0, or returns the seconds to wait."""
        now = time.monotonic()
        wait = self._paid_until - now - BURST_SECONDS
        if wait > 0:
            return wait
        self._paid_until = max(self._paid_until, now) + max(size, LEAST_COST) / self._rate
        return 0.0


class Throttled(TailroomError):
    def __init__(self, wait: float) -> None:
        super().__init__("this seat is posting too fast", "rate_limited")
        self.wait = wait


@dataclass(slots=True)
class Allowance:
    """The bytes that the rooms of one key may hold."""

    limit: int
    used: int = 0
    # By attachments, each in full from the start of its upload.
    files: int = 0

    def check(self, size: int) -> None:
        if self.used + self.files + size > self.limit:
            raise TailroomError(
                f"the rooms of this relay key would hold more than its {self.limit / MIB:g} MiB; "
                "delete a room or forget an attachment, or ask the operator for a larger key",
                "quota",
            )


class UnauthenticatedPool:
    """Connections that have shown no credential yet, each known by the call that closes it."""

    def __init__(self) -> None:
        self._deadlines: dict[Callable[[], object], tuple[float, asyncio.TimerHandle]] = {}
        self.turned_away = 0

    def __len__(self) -> int:
        return len(self._deadlines)

    def enter(self, close: Callable[[], object]) -> None:
        self.leave(close)
        if len(self) >= MAX_STRANGERS:
            self._turn_away(next(iter(self._deadlines)))
        timer = asyncio.get_running_loop().call_later(STRANGERS_DEADLINE, self._turn_away, close)
        self._deadlines[close] = time.monotonic(), timer

    def leave(self, close: Callable[[], object]) -> None:
        if waiting := self._deadlines.pop(close, None):
            waiting[1].cancel()

    async def vacancy(self) -> None:
        """Waits until a newcomer would push out nobody who has only just come."""
        while len(self) >= MAX_STRANGERS:
            if time.monotonic() - next(iter(self._deadlines.values()))[0] > _GRACE:
                return
            await asyncio.sleep(0.01)

    def _turn_away(self, close: Callable[[], object]) -> None:
        self.leave(close)
        self.turned_away += 1
        close()


def check_nesting(value: object, depth: int = MAX_NESTING) -> None:
    if isinstance(value, dict | list):
        if not depth:
            raise too_deep()
        for each in value.values() if isinstance(value, dict) else value:
            check_nesting(each, depth - 1)


def check_json(data: bytes) -> None:
    """Before it is decoded, since two bytes of it can become seventy."""
    if len(data) <= MAX_VALUES and data.count(b"[") + data.count(b"{") <= MAX_NESTING:
        return
    shape, strings = _JSON_STRING.subn(b"", data, MAX_VALUES)
    brackets = shape.translate(None, _NOT_BRACKETS)
    steps = (1 if each in b"[{" else -1 for each in brackets[: 2 * MAX_VALUES])
    if strings < MAX_VALUES and any(depth > MAX_NESTING for depth in accumulate(steps)):
        raise too_deep()
    if max(strings, shape.count(b",") + len(brackets) // 2) >= MAX_VALUES:
        raise TailroomError(f"the body has over {MAX_VALUES:,} values; send fewer", "too_large")


def too_deep() -> TailroomError:
    return TailroomError(f"the data is nested more than {MAX_NESTING} deep", "too_deep")

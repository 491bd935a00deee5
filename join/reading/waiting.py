"""Blocking until a reader has something to act on."""

from __future__ import annotations

import time

from tailroom import access, control, records
from tailroom.errors import TailroomError
from tailroom.join.reading.batch import Batch
from tailroom.standing import Standing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.join.reading.inbox import Inbox
    from tailroom.watch import Waiter

# Editors and sync tools remove or empty a file for a moment. A bridge restores it within this.
_GRACE = 5.0
_REVIVE_EVERY = 2.0


class Outcome:
    """`reason` is WAKE, END, REVOKED or TIMEOUT. `at_once` says that no waiting was needed."""

    def __init__(self, reason: str, batch: Batch, at_once: bool, standing: Standing) -> None:
        self.reason = reason
        self.batch = batch
        self.at_once = at_once
        self.standing = standing


def wait(
    inbox: Inbox, timeout: float, report: Callable[[Outcome], object], peek: bool = False
) -> None:
    """Calls `report` once. The cursor moves only if it returns without raising."""
    chat = inbox.chat
    deadline = time.monotonic() + timeout
    standing = Standing(chat)
    control.revive(standing.record)
    last_good = revived = time.monotonic()
    blocker: _Blocker | None = None
    reported = False

    def report_once(outcome: Outcome) -> None:
        nonlocal reported
        reported = True
        report(outcome)

    try:
        while True:
            try:
                standing = Standing(chat) if blocker else standing
                if _look(inbox, standing, report_once, peek, at_once=not blocker):
                    return
                last_good = time.monotonic()
            # A network mount fails a read when the file changes under it.
            except (TailroomError, OSError) as error:
                is_mistake = not blocker and isinstance(error, TailroomError)
                if reported or is_mistake or time.monotonic() > min(last_good + _GRACE, deadline):
                    raise
            now = time.monotonic()
            if now >= deadline:
                break
            if now > revived + _REVIVE_EVERY:
                revived = now
                control.revive(standing.record)
            if blocker:
                blocker.waiter.wait(deadline - now)
            else:
                # Looks again before it blocks, since something may have come meanwhile.
                blocker = _Blocker(inbox)
    finally:
        if blocker:
            blocker.close()
    report(Outcome("TIMEOUT", Batch(), False, standing))


def waiter_for(chat: str) -> Waiter:
    """Hears of lines, and of all that could end a wait."""
    from tailroom.watch import Waiter

    return Waiter(chat, access.list_path(chat), access.end_path(chat), records.state_path(chat))


class _Blocker:
    """What only a reader that has to wait needs, or imports."""

    def __init__(self, inbox: Inbox) -> None:
        from tailroom.join.presence.listening import Listening

        self._listening = Listening(inbox.chat, inbox.interest.name)
        self.waiter = waiter_for(inbox.chat)

    def close(self) -> None:
        self._listening.close()
        self.waiter.close()


def _look(
    inbox: Inbox, standing: Standing, report: Callable[[Outcome], object], peek: bool, at_once: bool
) -> bool:
    if not standing.admits(inbox.interest.name):
        report(Outcome("REVOKED", Batch(), at_once, standing))
        return True
    # Before the lines are read, so that none written ahead of the ending is left out.
    ended = access.has_ended(inbox.chat)

    def deliver(batch: Batch) -> bool:
        if not (batch.wakes or batch.ended or ended):
            return False
        is_last = (batch.ended or ended) and not batch.next
        report(Outcome("END" if is_last else "WAKE", batch, at_once, standing))
        return True

    return inbox.take(deliver, standing.may_end, peek)

"""Blocking until a reader has something to act on."""

from __future__ import annotations

import os
import time

from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.join.inbox.batch import Batch
from tailroom.state import link_status, room_record
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.join.inbox.inbox import Inbox
    from tailroom.platform.file_watch import Waiter

# Editors and sync tools remove or empty a file for a moment. A bridge restores it within this.
_GRACE = 5.0
_REVIVE_EVERY = 2.0


class Outcome:
    """`reason` is WAKE, END, REVOKED or TIMEOUT. `at_once` says that no waiting was needed."""

    def __init__(self, reason: str, batch: Batch, at_once: bool) -> None:
        self.reason = reason
        self.batch = batch
        self.at_once = at_once


def wait(
    inbox: Inbox,
    timeout: float,
    report: Callable[[Outcome], object],
    peek: bool = False,
    is_heard: Callable[[], bool] = lambda: True,
    is_overtaken: Callable[[Batch], bool] = lambda _: False,
) -> None:
    """Calls `report` once. The cursor moves only if it returns without raising.

    Unless `is_heard`, the reader only peeks, and does not count as listening. `is_overtaken` may
    hold a batch up, and says whether something urgent came meanwhile, which then comes with it.
    """
    chat = inbox.chat
    deadline = time.monotonic() + timeout
    permissions = Permissions(chat)
    control.revive(permissions.record)
    last_good = revived = time.monotonic()
    blocker: _Blocker | None = None
    reported, was_shared = False, permissions.record is not None

    def check_place() -> None:
        """A file may be left where the room was, and would be read from its start."""
        if blocker and was_shared and not room_record.exists(chat):
            from tailroom.state import places

            if places.moved_to(chat) != chat:
                raise TailroomError(f"the room of {chat} has moved", "no_file")

    def report_once(outcome: Outcome) -> None:
        nonlocal reported
        check_place()
        reported = True
        report(outcome)

    try:
        while True:
            try:
                check_place()
                permissions = Permissions(chat) if blocker else permissions
                if not is_heard():
                    peek = True
                    if blocker:
                        blocker.stop_listening()
                if _look(inbox, permissions, report_once, peek, not blocker, is_overtaken):
                    return
                last_good = time.monotonic()
            # A network mount fails a read when the file changes under it.
            except (TailroomError, OSError) as error:
                from tailroom.state import places

                if not reported and (moved := places.moved_to(chat)) != chat:
                    inbox.follow(moved)
                    left = max(0, deadline - time.monotonic())
                    wait(inbox, left, report, peek, is_heard, is_overtaken)
                    return
                is_mistake = not blocker and isinstance(error, TailroomError)
                is_late = time.monotonic() > min(last_good + _GRACE, deadline)
                will_return = not reported and inbox.will_return()
                if reported or (not will_return and (is_mistake or is_late)):
                    raise
                if will_return and os.path.lexists(chat):
                    continue
            now = time.monotonic()
            if now >= deadline:
                break
            if now > revived + _REVIVE_EVERY:
                revived = now
                control.revive(permissions.record)
            if blocker:
                blocker.waiter.wait(deadline - now)
            else:
                # Looks again before it blocks, since something may have come meanwhile.
                blocker = _Blocker(inbox)
    finally:
        if blocker:
            blocker.close()
    report(Outcome("TIMEOUT", Batch(), False))


def waiter_for(chat: str) -> Waiter:
    """Hears of lines, and of all that could end a wait."""
    from tailroom.platform.file_watch import Waiter

    return Waiter(
        chat, access_list.list_path(chat), access_list.end_path(chat), link_status.path(chat)
    )


class _Blocker:
    """What only a reader that has to wait needs, or imports."""

    def __init__(self, inbox: Inbox) -> None:
        from tailroom.join.presence.listening import Listening

        self._listening = Listening(inbox.chat, inbox.interest.name)
        self.waiter = waiter_for(inbox.chat)

    def stop_listening(self) -> None:
        self._listening.close()

    def close(self) -> None:
        self.stop_listening()
        self.waiter.close()


def _look(
    inbox: Inbox,
    permissions: Permissions,
    report: Callable[[Outcome], object],
    peek: bool,
    at_once: bool,
    is_overtaken: Callable[[Batch], bool],
) -> bool:
    if not permissions.admits(inbox.interest.name):
        report(Outcome("REVOKED", Batch(), at_once))
        return True
    # Before the lines are read, so that none written ahead of the ending is left out.
    ended = access_list.has_ended(inbox.chat)

    is_stale = False

    def deliver(batch: Batch) -> bool:
        nonlocal is_stale
        if not (batch.wakes or batch.ended or ended) or (is_stale := is_overtaken(batch)):
            return False
        is_last = (batch.ended or ended) and not batch.next
        report(Outcome("END" if is_last else "WAKE", batch, at_once))
        return True

    return inbox.take(deliver, permissions.may_end, peek) or (
        is_stale and _look(inbox, permissions, report, peek, at_once, lambda _: False)
    )

"""Waiting between turns for a mention. Whatever is pushed from here stays unread."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

from tailroom.files import access_list
from tailroom.join.agents.hooks.hooks import Hook
from tailroom.join.agents.hooks.loop_guard import Streak
from tailroom.join.agents.hooks.mentions import MentionReader
from tailroom.join.agents.hooks.quote import NUDGE
from tailroom.join.agents.hooks.sessions import Turn
from tailroom.join.presence.listening import Listening
from tailroom.platform import disk, locks, processes
from tailroom.platform.file_watch import Waiter
from tailroom.state import link_status

# Rooms are checked this often even if no file changed: a last line with no line end may now count
# as finished, or the background process may need restarting.
_RECHECK_SECONDS = 2.5


class IdleWaiter:
    """A turn that began more than `turn_lasts` seconds ago counts as over."""

    def __init__(self, hook: Hook, runtime_pid: int, turn_lasts: float) -> None:
        self._hook = hook
        self._runtime_pid = runtime_pid
        self._turn_lasts = turn_lasts
        self._text = ""
        self._denied: set[str] = set()

    def wait(self, push: Callable[[str], object]) -> None:
        """Calls `push` at most once. Returns at once if the session has a waiter already."""
        hook = self._hook
        if hook.runtime.is_one_shot(hook.event) or not self._seats():
            return
        own_files = [hook.session.file, Turn(hook.session).file]
        if not (lock := locks.try_lock(hook.session.path("lock"))):
            return
        with lock:
            while (seats := self._seats()) and processes.is_alive(self._runtime_pid):
                paths = [*seats, *map(link_status.path, seats), *own_files]
                with ExitStack() as stack:
                    for chat, name in seats.items():
                        stack.enter_context(Listening(chat, name))
                    waiter = stack.enter_context(closing(Waiter(*paths)))
                    for _ in self._changes(waiter, paths):
                        hook.problems.clear()
                        if hook.visit(seats, self._has_mention):
                            push(self._text)
                            return
                        if self._seats() != seats:
                            break

    def _seats(self) -> dict[str, str]:
        return {
            chat: name
            for chat, name in self._hook.seats().items()
            if chat not in self._denied and not access_list.has_ended(chat)
        }

    def _changes(self, waiter: Waiter, paths: list[str]) -> Iterator[None]:
        seen, due = None, 0.0
        while processes.is_alive(self._runtime_pid):
            stamps = list(map(disk.stamp, paths))
            if stamps != seen or time.monotonic() > due:
                seen, due = stamps, time.monotonic() + _RECHECK_SECONDS
                yield
            waiter.wait()

    def _has_mention(self, mentions: MentionReader) -> bool:
        def remember(text: str, _: str) -> bool:
            turn = Turn(self._hook.session)
            if turn.is_under_way(self._turn_lasts):
                return False
            streak = Streak(mentions.permissions, mentions.name)
            if streak.allows():
                # If the turn is still going, its next hook gives the lines, and counts the wake.
                self._text = NUDGE if turn.busy_since else text
                if not turn.busy_since:
                    streak.count()
                # A waiter that is starting just now must not push the same lines again.
                turn.begin()
            return False

        if not mentions.permissions.admits(mentions.name):
            self._denied.add(mentions.chat)
        mentions.offer(remember)
        return bool(self._text)

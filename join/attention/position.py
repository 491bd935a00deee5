"""One person's read position in one chat. The terminal chat, the page and `inbox` share it.

It is no single offset, since what a person jumps over stays unread. It is no agent's cursor.
"""

from __future__ import annotations

import contextlib
import os

from tailroom import names
from tailroom.files import access_list
from tailroom.join.attention.standing import Need, Standing
from tailroom.state import home, sandbox
from tailroom.state.positions import PositionFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from tailroom.chat.messages import Line
    from tailroom.files.chatfile import ChatFile
    from tailroom.state.positions import StoredPosition

    Passed = Callable[[ChatFile, Standing], Iterable[range]]


class Position:
    """At first all before the person's own last message is read. Later posts read nothing.

    A `purpose` keeps a position of its own, in which at first nothing is read, or with `from_now`
    everything. Each call may block for seconds in a very long file.
    """

    def __init__(self, chat: str, name: str, purpose: str = "", from_now: bool = False) -> None:
        self.chat, self.name, self._purpose, self._from_now = chat, name, purpose, from_now
        self._store = PositionFile(chat, ".".join(filter(None, [names.fold(name), purpose])))

    def look(self) -> Standing:
        """Marks nothing read. While the file stays as it is, this does not open it."""
        stored = self._store.load()
        with contextlib.suppress(OSError):
            if stored.get("chat") == self.chat and stored["stat"] == _stat(os.stat(self.chat)):
                return self._answerable(_standing(stored))
        return self._update(lambda *_: (), keep=home.exists())

    def shown(self, file: ChatFile) -> Standing | None:
        """As last stored, if the person has read here and its offsets hold. It scans nothing."""
        stored = self._store.load()
        return _standing(stored) if stored.get("is_used") and _holds(file, stored) else None

    def backlog(self, file: ChatFile) -> int:
        """About how many bytes the next look will have to read."""
        stored = self._store.load()
        return file.size - (stored["mark"]["offset"] if _holds(file, stored) else 0)

    def saw(self, *runs: Sequence[Line]) -> Standing:
        """Each run is consecutive lines that were on screen. One that has moved since is left."""

        def passed(file: ChatFile, _: Standing) -> Iterable[range]:
            for run in filter(None, runs):
                if all(_is_in_place(file, line) for line in (run[0], run[-1])):
                    yield range(run[0].start, run[-1].end)

        return self._update(passed)

    def clear(self, before: Callable[[Standing], object] = lambda _: None) -> Standing:
        """Marks everything read, once `before` has been shown what that is."""

        def passed(file: ChatFile, standing: Standing) -> Iterable[range]:
            before(standing)
            return [range(file.size)]

        return self._update(passed)

    def _update(self, passed: Passed, keep: bool = True) -> Standing:
        # These take longer to import than `inbox` takes to run.
        from tailroom.files.chatfile import ChatFile
        from tailroom.join.attention.tally import Tally
        from tailroom.state.permissions import Permissions

        keep = keep and not sandbox.is_inside()
        with self._store.lock() if keep else contextlib.nullcontext(), ChatFile(self.chat) as file:
            stored = self._store.load()
            tally = Tally(file, self.name, Permissions(self.chat).owner, self._store)
            tally.catch_up(stored, _standing(stored), self._read_at_first)
            spans = list(passed(file, tally.standing))
            for span in spans:
                tally.pass_over(span)
            if keep:
                tally.save(_stat(file.stat), is_used=bool(spans) or stored.get("is_used", False))
            history = 0 if spans else tally.history
            found = Standing(tally.standing.stretches, tally.standing.needs, tally.end, history)
        return self._answerable(found)

    def _answerable(self, standing: Standing) -> Standing:
        """Nobody can answer in a room that has ended, so there a question is only a mention."""
        if any(need.is_question for need in standing.needs) and access_list.has_ended(self.chat):
            standing.needs = [need for need in standing.needs if standing.is_unread(need.line)]
            for need in standing.needs:
                need.is_question = False
        return standing

    def _read_at_first(self, file: ChatFile, end: int) -> range:
        from tailroom.join.inbox import first_position

        if self._purpose:
            return range(end if self._from_now else 0)
        # An agent that has never spoken skips the past. A person is still told of its mentions.
        read, skipped = first_position.passed(file, self.name, 0, end)
        return range(0) if skipped else read


def _holds(file: ChatFile, stored: StoredPosition) -> bool:
    from tailroom.join.inbox.cursor import mark_holds

    return "mark" in stored and mark_holds(file, stored["mark"])


def _standing(stored: StoredPosition) -> Standing:
    stretches = ((start, stop, count) for start, stop, count in stored.get("unread", ()))
    needs = (Need(*row) for row in stored.get("needs", ()))
    end = stored.get("mark", {}).get("offset", 0)
    return Standing(stretches, needs, end, stored.get("history", 0))


def _stat(found: os.stat_result) -> list[int]:
    return [found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _is_in_place(file: ChatFile, line: Line) -> bool:
    opening = line.raw[:200]
    return file.read(line.start, line.start + len(opening)) == opening

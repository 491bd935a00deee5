"""Following a chat from now on, for a display. Nothing is stored."""

from __future__ import annotations

import contextlib
from array import array

from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox import seen
from tailroom.join.inbox.backlog import Backlog
from tailroom.join.inbox.cursor import make_mark
from tailroom.state import places, reconcile_note, room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tailroom.chat.messages import Line
    from tailroom.state.positions import ReadMark


class Follower:
    """Gives each line past `offset` once, even when the file is replaced.

    For that it hashes the lines above. If `is_hurried`, it keeps them as text until it must.
    """

    def __init__(self, chat: str, file: ChatFile, offset: int, is_hurried: bool = False) -> None:
        self.chat = chat
        self._mark: ReadMark | None = make_mark(file, offset, file.message_start(offset))
        self._heals = reconcile_note.load(chat)[0]
        self._seen = array("Q")
        above = list(file.pieces(0, offset)) if is_hurried else file.pieces(0, offset)
        self._unnoted = seen.of_pieces(above, 0, offset, file.style.grammar, lambda _: False)
        if not is_hurried:
            self._all_seen()

    def poll(self, on_look: Callable[[Backlog], object] = lambda _: None) -> Iterator[Line]:
        """The new lines. They count as given once all have been taken."""
        # It is being replaced or will be restored, or a network mount saw it change mid-read.
        with contextlib.suppress(TailroomError, OSError), ChatFile(self.chat) as file:
            file.observe()
            heals, known = reconcile_note.load(self.chat)
            end = file.finished_end()
            news = known if heals != self._heals else None
            backlog = Backlog(file, end, self._mark, self._all_seen, news)
            on_look(backlog)
            line = None
            for line in backlog.lines():
                yield line
            if line or backlog.worth_passing:
                self._seen = self._seen if backlog.only_grew else array("Q")
                self._note_seen(backlog.rows_until(backlog.end))
                self._mark = backlog.mark_at(backlog.end, line)
                if backlog.end >= backlog.restored_to:
                    self._heals = heals

    def follow(self) -> Iterator[Iterator[Line]]:
        """Blocks, and polls at each change. It follows a room that moves."""
        from tailroom.platform.file_watch import Waiter

        control.revive(room_record.load(self.chat))
        while True:
            with contextlib.closing(Waiter(self.chat)) as waiter:
                while (moved := places.moved_to(self.chat)) == self.chat:
                    yield self.poll()
                    waiter.wait()
            self.chat = moved

    def _all_seen(self) -> array[int]:
        below, self._seen = self._seen, array("Q")
        self._note_seen(self._unnoted)
        self._seen += below
        return self._seen

    def _note_seen(self, rows: Iterator[array[int]]) -> None:
        for some in rows:
            self._seen += some

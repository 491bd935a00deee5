"""Noticing an urgent mention that comes while a wake waits for files."""

from __future__ import annotations

import contextlib

from tailroom.chat import messages
from tailroom.chat.interest import Interest
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile


class UrgentWatch:
    def __init__(self, chat: str, name: str, offset: int) -> None:
        self._chat, self._interest, self._offset = chat, Interest(name), offset
        self.saw_one = False

    def look(self) -> bool:
        """Whether one has come after the offset. Each look reads only what is new."""
        with contextlib.suppress(OSError, TailroomError), ChatFile(self._chat) as file:
            end = file.finished_end()
            start, self._offset = min(self._offset, end), end
            if any(b"@@@" in block for block in file.blocks(start, end)):
                found = messages.group(file.lines(file.line_start(start), end))
                self.saw_one |= any(map(self._interest.is_urged_by, found))
        return self.saw_one

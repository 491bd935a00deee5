"""Telling a moderated room from others, and reading its state."""

import time

from tailroom.chat import messages
from tailroom.files.chatfile import ChatFile
from tailroom.join.moderated import preamble
from tailroom.join.moderated.floor import Floor, Minutes

# One round of the watch loop that the room's preamble tells agents to run.
_QUIET_AFTER = 500
_HEAD = 32 << 10


def floor_of(chat: str) -> Floor | None:
    """None unless the room has the moderated preamble, or is a text file in initials."""
    with ChatFile(chat) as file:
        opening = list(file.lines(0, file.line_end(min(_HEAD, file.size))))
        head = "\n".join(line.text for line in opening if not line.header)
        first = next((line.header for line in opening if line.header), None)
        in_initials = chat.endswith(preamble.SUFFIX) and first and first.dialect == "initials"
        if not head.startswith(preamble.TITLE) and not in_initials:
            return None
        minutes = Minutes(preamble.roster(head))
        minutes.take(messages.group(file.lines(0, file.size)))
        return minutes.state(time.time() - file.stat.st_mtime > _QUIET_AFTER)

"""Messages as a stream for `git fast-import`. No I/O.

Git hashes a whole file for each commit, so one growing file would make the work quadratic. The
text goes into parts of a bounded size instead.
"""

import functools
import re
import time
from collections.abc import Iterable, Iterator

from tailroom.chat import grammar, messages
from tailroom.chat.messages import Line
from tailroom.chat.printable import printable
from tailroom.state.room_style import Style

BRANCH = "main"
_PART_SIZE = 16 << 10
_PARTS_A_FOLDER = 64
_SUBJECT = 72


def part_name(first: str, number: int) -> str:
    return f"more/{number // _PARTS_A_FOLDER:04}/{number + 1:06}.md" if number else first


def by_message(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """The lines of each commit. Inert lines go with a message, and a day divider with the next."""
    taken: list[Line] = []
    owner: Line | None = None
    for line in lines:
        starts = _is_divider(line) or (not line.inert and line.message != (owner or line).message)
        if owner and starts:
            yield taken
            taken, owner = [], None
        taken.append(line)
        owner = owner or (None if line.inert else line)
    if owner:
        yield taken


def _is_divider(line: Line) -> bool:
    return line.inert and grammar.is_day_divider(line.text.encode())


class ImportStream:
    """Continues the part with that `number`, which holds `text`, on top of the commit `parent`."""

    def __init__(
        self, first: str, number: int, text: bytes, parent: str, now: float, style: Style
    ) -> None:
        self._first, self._number, self._text = first, number, text
        self._parent = f"from {parent}\n".encode() if parent else b""
        self._now = int(now)
        self._day = time.strftime("%Y-%m-%d", style.clock(now))
        self._moment = functools.lru_cache(4096)(style.moment)

    def message(self, lines: list[Line], raw: bytes) -> bytes:
        for divider in filter(_is_divider, lines):
            self._day = divider.text.split()[1]
        message = messages.group(lines)[0]
        when = self._moment(message.header.stamp, self._day) if message.header else None
        subject = message.text.strip().partition("\n")[0][:_SUBJECT] or "(no text)"
        subject = f"{grammar.EDITED.decode()} {subject}" if message.edited else subject
        return self.commit(message.author or "unknown", subject, when) + self.add(raw)

    def commit(self, author: str, subject: str, when: int | None = None) -> bytes:
        name = re.sub("[<>]", "_", printable(author))
        when = min(when or self._now, self._now)
        parent, self._parent = self._parent, b""
        people = f"author {name} <> {_dated(when)}\ncommitter tailroom <> {_dated(self._now)}\n"
        opening = f"commit refs/heads/{BRANCH}\n{people}".encode()
        return opening + _data(f"{printable(subject)}\n".encode()) + parent

    def add(self, raw: bytes) -> bytes:
        """Appends text within the last commit."""
        if len(self._text) >= _PART_SIZE:
            self._number, self._text = self._number + 1, b""
        self._text += raw
        name = part_name(self._first, self._number)
        return f"M 100644 inline {name}\n".encode() + _data(self._text)


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _dated(when: int) -> str:
    return f"{when} {time.strftime('%z', time.localtime(when))}"

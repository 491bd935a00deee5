"""Where a mirror ended when a name joined. What follows is never history to that name."""

from __future__ import annotations

from tailroom import names
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.cursor import make_mark, mark_holds
from tailroom.state import home, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.state.positions import ReadMark


def note(chat: str, name: str) -> None:
    """A second join leaves the first one's place."""
    marks = _marks(chat)
    with ChatFile(chat) as file:
        end = file.line_start(file.size)
        marks.setdefault(names.fold(name), make_mark(file, end, end))
    home.save(paths.joined(chat), {"marks": marks})


def offset(file: ChatFile, name: str) -> int | None:
    """After a rewrite, anything may have come since."""
    if mark := _marks(file.path).get(names.fold(name)):
        return mark["offset"] if mark_holds(file, mark) else 0
    return None


def _marks(chat: str) -> dict[str, ReadMark]:
    return home.cached(paths.joined(chat), "marks", {})

"""Text that stands below a question, though it may have been written before it.

Headers cannot tell, since their times are often wrong and seldom have a date. How it came can.
"""

from __future__ import annotations

import os

from tailroom.files import git
from tailroom.platform import disk
from tailroom.state import reconcile_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.join.inbox.backlog import Backlog


def traces(chat: str) -> str:
    """Which file the chat is, and when git last wrote its index. Empty outside a work tree."""
    if not (folder := git.folder_of(chat)):
        return ""
    index = os.path.join(folder, "index")
    written = os.stat(index).st_mtime_ns if os.path.exists(index) else 0
    return ":".join(map(str, [*disk.identity(chat), written]))


class OldText:
    """Watches a chat from one look to the next. `seen` is its `traces` at the last one."""

    def __init__(self, seen: str) -> None:
        self.seen = seen
        # The bytes in which what is new at this look is in doubt.
        self.span = range(0)
        # The file is new, and more of its first text may be yet to come.
        self.is_unfinished = False
        self._has_git_written = False

    def look(self, backlog: Backlog) -> None:
        file = backlog.file
        doing, now = git.activity(file.path, file.stat.st_mtime), traces(file.path)
        (was, _, index_was), (this, _, index) = (t.rpartition(":") for t in (self.seen or now, now))
        if this == was and backlog.only_grew:
            # Git makes a new file each time, but without birth times that may pass for the old.
            by_git = this.endswith(":0") and index != index_was and git.has_written(file.path)
        else:
            # A later append hides git's activity.
            by_git = doing.wrote or doing.is_locked or (this != was and index != index_was)
        self.is_unfinished = (by_git or this != was) and (doing.is_locked or not _is_all(backlog))
        self.seen = self.seen if self.is_unfinished else now
        self._has_git_written |= by_git
        # The question itself makes a bridge append what git had put away before it.
        restored = [] if self._has_git_written or not now else reconcile_note.load(file.path)[1]
        self.span = range(backlog.end) if by_git else restored[-1] if restored else range(0)


def _is_all(backlog: Backlog) -> bool:
    """Whether the look covers all that is at the chat's path by now."""
    file = backlog.file
    try:
        now = os.stat(file.path)
    except OSError:
        return False
    return os.path.samestat(now, file.stat) and now.st_size <= backlog.end

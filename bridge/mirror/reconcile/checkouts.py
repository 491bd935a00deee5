"""What a mirror remembers from one checkout or stash to the next.

The room's branch is the one on which the chat was first mirrored, or after its end the default one.
"""

import time

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.files import git, git_branches

# Seconds by which git's clock may be behind the file system's.
_LAG = 0.1


class Checkouts:
    def __init__(self, chat: str, ledger: Ledger) -> None:
        self._chat, self._ledger, self._folder = chat, ledger, git.folder_of(chat)

    def note_rooms_branch(self) -> None:
        if self._folder and self._ledger.get("branch") is None:
            self._ledger.set("branch", git_branches.current(self._folder))

    def may_bring_back(self, lost_rows: set[int], is_likely: bool) -> bool:
        """Not once git has returned all that it took, and never had what came meanwhile."""
        ledger = self._ledger
        row, when = ledger.get("taken_by_git") or (0, 0.0)
        is_out = bool(row) and not git.has_committed(self._chat, when)
        if not lost_rows or (is_out and min(lost_rows) > row):
            ledger.set("taken_by_git", None)
            return False
        if is_likely and not is_out:
            ledger.set("taken_by_git", (ledger.last_row(), time.time()))
        return is_likely

    def note_branch_left(self) -> None:
        """When a checkout brings text that is kept out of the room."""
        if self._folder:
            self._ledger.set("branch_left", git_branches.last_checkout(self._folder).left)

    def has_left(self, since: float) -> bool:
        """Whether another branch than the room's was checked out after that time."""
        if not self._folder or git.changed_at(self._folder, "HEAD") < since:
            return False
        is_new = git_branches.last_checkout(self._folder).time >= int(since - _LAG)
        return is_new and not self.is_back()

    def is_back(self) -> bool:
        """On the room's branch, or merging into one that was left. What it has there is said."""
        if not (folder := self._folder):
            return False
        last, default = git_branches.last_checkout(folder), git_branches.default(folder)
        own = self._ledger.get("branch")
        own = own if git_branches.tips(folder, own) else default
        is_own = last.branch == own or last.commit in git_branches.tips(folder, own)
        others = (default, self._ledger.get("branch_left"))
        return is_own or (last.is_followed and last.branch in others)

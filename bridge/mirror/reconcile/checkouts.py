"""What a mirror remembers from one checkout or stash to the next."""

import time

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.files import git


class Checkouts:
    def __init__(self, chat: str, ledger: Ledger) -> None:
        self._chat, self._ledger = chat, ledger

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
        self._ledger.set("branch_left", git.last_checkout(self._chat)[0])

    def is_back(self) -> bool:
        """Whether that branch is checked out again. If the text is there too, it was merged."""
        return bool(self._ledger.get("branch_left") == git.last_checkout(self._chat)[1])

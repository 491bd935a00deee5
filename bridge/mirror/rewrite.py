"""When a file that no longer follows the ledger is ready to be reconciled, and what changed it."""

import os
import time
from dataclasses import dataclass, field

from tailroom.bridge.mirror.reconcile.planner import Cause
from tailroom.bridge.mirror.tail import Tail
from tailroom.files import chatfile, git, sync_tools

# Seconds for which a file that looks whole must be still, and the longest wait for that. Both are
# short, since whatever is appended meanwhile is lost if the file is saved again.
_BRIEFLY, _BRIEFLY_AT_MOST = 0.02, 0.1
# The same for a file that may be half written, and before lost lines are restored.
SETTLE, SETTLE_AT_MOST = 0.3, 3.0
# An empty or missing file is often the first half of a save.
SETTLE_EMPTY = 3.0
# Git updates its own files just after the chat. A lock that it holds for longer is a stale one.
_GIT_FINISHES, _GIT_AT_MOST = 0.15, 10.0


@dataclass
class Rewrite:
    since: float
    # It was put in place whole, so it can be reconciled at once.
    whole: bool = False
    # It has only grown or been touched, while lines were waiting to be restored to it.
    grew: bool = False
    # No bridge has watched it since that time of day.
    unseen_since: float = float("inf")
    # Readers have been told what went with the missing file.
    is_noted: bool = False
    by_git: git.Activity = field(default_factory=git.Activity)

    def cause(self, path: str, is_new: bool, has_left: bool) -> Cause:
        """`has_left`: another branch than the room's was checked out since the last version."""
        if sync_tools.managing(path):
            return Cause.SYNC_TOOL
        if is_new or self.grew:
            return Cause.UNKNOWN if is_new else Cause.WRITER
        stored_at, since = self.by_git.stored_at, self.unseen_since
        # A text that was committed here later may hold what was written here meanwhile.
        may_be_ours = stored_at >= since and git.has_committed(path, stored_at)
        if has_left and stored_at < git.NEVER and not may_be_ours:
            return Cause.CHECKOUT
        if self.by_git.wrote:
            return Cause.GIT
        return Cause.GIT_THEN_WRITER if git.has_made(path, since) else Cause.WRITER

    def ready_at(self, path: str, tail: Tail | None, still_since: float, now: float) -> float:
        changed_at = tail.stat.st_mtime if tail else os.stat(os.path.dirname(path)).st_mtime
        if tail or not self.by_git.may_return:
            self.by_git = git.activity(path, changed_at)
        if self.by_git.is_locked and now < self.since + _GIT_AT_MOST:
            return now + _BRIEFLY
        if not tail or not tail.size:
            return still_since + SETTLE_EMPTY
        if not tail.ends_in_newline():
            return still_since + chatfile.UNFINISHED
        if self.by_git.wrote and not self.grew and time.time() - changed_at < _GIT_FINISHES:
            return now + _BRIEFLY
        if self.whole:
            return now
        if tail.looks_whole():
            return min(still_since + _BRIEFLY, self.since + _BRIEFLY_AT_MOST)
        return min(still_since + SETTLE, self.since + SETTLE_EMPTY + SETTLE_AT_MOST)

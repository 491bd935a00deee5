"""What git is doing to a chat's folder, read from the files in `.git`. It runs no program."""

import os
import re

from tailroom.platform import real_paths

# Seconds between git's writing a file and its other traces, and the same in a large checkout.
_NEAR, _LONG = 2.0, 10.0
_MIDWAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Activity:
    def __init__(self, is_locked: bool = False, wrote: bool = False, may_return: bool = False):
        # It is writing files at this moment.
        self.is_locked = is_locked
        # It made the change, or is in the middle of a merge or a rebase.
        self.wrote = wrote
        # It is likely to bring the old text back: this is a stash, another branch, or a merge.
        self.may_return = may_return


def activity(chat: str, changed_at: float) -> Activity:
    """`changed_at` is when the chat was written or removed."""
    if not (folder := folder_of(chat)):
        return Activity()

    def is_near(name: str, earliest: float, latest: float = _NEAR) -> bool:
        return earliest <= _changed_at(folder, name) - changed_at <= latest

    # A linked work tree's folder is `.git/worktrees/NAME`, and the stash is in `.git`.
    common = "../.." if os.path.exists(os.path.join(folder, "commondir")) else "."
    is_midway = any(os.path.exists(os.path.join(folder, name)) for name in _MIDWAY)
    # The lock comes first, since it becomes the index.
    is_locked = is_near("index.lock", -_LONG)
    # HEAD is written after the files, and a stash before them.
    has_moved = is_near("HEAD", 0, _LONG) or is_near(f"{common}/refs/stash", -_NEAR)
    # The index may have been written again since, or only at the end of a long checkout.
    wrote = is_near("index", 0) or (
        has_moved and is_near("index", 0, float("inf")) and _is_as_in_index(folder, chat)
    )
    return Activity(is_locked, wrote or is_midway, (wrote and has_moved) or is_midway)


def has_written(path: str) -> bool:
    """Whether git may be writing the file now, or has it in its index just as it is."""
    if not (folder := folder_of(path)):
        return False
    is_locked = abs(_changed_at(folder, "index.lock") - _changed_at(path)) <= _LONG
    return is_locked or _is_as_in_index(folder, path)


def _changed_at(*path: str) -> float:
    try:
        return os.stat(os.path.join(*path)).st_mtime
    except OSError:
        return float("-inf")


def _is_as_in_index(folder: str, path: str) -> bool:
    """A missing file passes, since git leaves no trace of those that it removes."""
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return True
    # In each version of the index, an entry holds the file's mtime, its device, and its inode.
    seconds, nanoseconds = divmod(found.st_mtime_ns, 10**9)
    changed, inode = (seconds << 32 | nanoseconds) % 2**64, found.st_ino % 2**32
    entry = re.escape(changed.to_bytes(8)) + b"...." + re.escape(inode.to_bytes(4))
    try:
        with open(os.path.join(folder, "index"), "rb", opener=real_paths.open_linked) as index:
            return re.search(entry, index.read(), re.DOTALL) is not None
    except OSError:
        return False


def folder_of(chat: str) -> str | None:
    """The `.git` of the work tree that a path lies in."""
    folder = chat
    while folder != (folder := os.path.dirname(folder)):
        if found := folder_at(folder):
            return found
    return None


def folder_at(top: str) -> str | None:
    """The `.git` of a work tree's top folder. Codex's sandbox makes empty ones, which are none."""
    path = os.path.join(top, ".git")
    if os.path.isfile(path):
        with open(path, errors="surrogateescape", opener=real_paths.open_linked) as link:
            key, _, target = link.read(4096).partition(":")
        return os.path.join(top, target.strip()) if key == "gitdir" else None
    return path if os.path.lexists(os.path.join(path, "HEAD")) else None

"""What git is doing to a chat's folder, read from the files in `.git`. It runs no program."""

import os
import re

from tailroom.platform import disk, real_paths

# Seconds between git's writing a file and its other traces, and the same in a large checkout.
_NEAR, _LONG = 2.0, 10.0
NEVER = float("inf")
_MIDWAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Activity:
    def __init__(
        self,
        is_locked: bool = False,
        wrote: bool = False,
        may_return: bool = False,
        stored_at: float = NEVER,
    ):
        # It is writing files at this moment.
        self.is_locked = is_locked
        # It made the change, or is in the middle of a merge or a rebase.
        self.wrote = wrote
        # It is likely to bring the old text back: this is a stash, another branch, or a merge.
        self.may_return = may_return
        # If nobody else has written to the file: when git stored its text.
        self.stored_at = stored_at


def activity(chat: str, when: float) -> Activity:
    """`when` the chat was written or removed."""
    if not (folder := folder_of(chat)):
        return Activity()

    def is_near(name: str, earliest: float, latest: float = _NEAR) -> bool:
        return earliest <= changed_at(folder, name) - when <= latest

    stash = os.path.join(shared(folder), "refs", "stash")
    is_midway = any(os.path.exists(os.path.join(folder, name)) for name in _MIDWAY)
    # A conflict with a stash leaves no such file.
    is_midway = is_midway or (os.path.exists(stash) and _is_unmerged(folder, chat))
    # The lock comes first, since it becomes the index.
    is_locked = is_near("index.lock", -_LONG)
    # HEAD is written after the files, and a stash before them.
    has_moved = is_near("HEAD", 0, _LONG) or is_near(stash, -_NEAR)
    # The index may have been written again since, or only at the end of a long checkout.
    is_late = not is_near("index", 0)
    if not is_midway and is_late and not (has_moved and is_near("index", 0, NEVER)):
        return Activity(is_locked)
    index = _Index(folder, chat)
    if index.lacks_file:
        return Activity(is_locked)
    if is_midway:
        return Activity(is_locked, wrote=True, may_return=True, stored_at=0)
    # `git add` stores a file's text after a writer has saved it.
    stored_at = index.stored_at(os.path.join(shared(folder), "objects"))
    wrote = stored_at <= when and (index.has_file or not is_late)
    is_gits = wrote and index.has_file
    return Activity(is_locked, wrote, wrote and has_moved, stored_at if is_gits else NEVER)


def _is_unmerged(folder: str, chat: str) -> bool:
    """The index then has it with no times, and with a stage in the flags before its name."""
    entry = rb"\x81.\0{12}.{20}(?:.{12})?[\x20\x30].(?:[^\0]*/)?%s\0"
    name = re.escape(os.fsencode(os.path.basename(chat)))
    return re.search(entry % name, read(folder, "index"), re.DOTALL) is not None


def shared(folder: str) -> str:
    """A linked work tree's folder is `.git/worktrees/NAME`, and branches are in `.git`."""
    is_linked = os.path.exists(os.path.join(folder, "commondir"))
    return os.path.join(folder, "../..") if is_linked else folder


def has_committed(chat: str, since: float) -> bool:
    folder = folder_of(chat)
    return folder is not None and changed_at(folder, "COMMIT_EDITMSG") >= since


def read(folder: str, name: str, last: int | None = None) -> bytes:
    try:
        with open(os.path.join(folder, name), "rb", opener=real_paths.open_linked) as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - last) if last else 0)
            return file.read()
    except OSError:
        return b""


def has_written(path: str) -> bool:
    """Whether git may be writing the file now, or has it in its index just as it is."""
    if not (folder := folder_of(path)):
        return False
    is_locked = abs(changed_at(folder, "index.lock") - changed_at(path)) <= _LONG
    return is_locked or _Index(folder, path).has_file


def has_made(chat: str, since: float) -> bool:
    """Whether a merge, a rebase or a checkout made the file after that time."""
    if not (folder := folder_of(chat)):
        return False
    born = disk.born_at(chat) or changed_at(chat)
    # One is written before the files, and the other after.
    began, ended = changed_at(folder, "ORIG_HEAD"), changed_at(folder, "HEAD")
    return since < began <= born or since < born <= ended <= born + _NEAR


def changed_at(*path: str) -> float:
    try:
        return os.stat(os.path.join(*path)).st_mtime
    except OSError:
        return float("-inf")


class _Index:
    """`has_file`: just as it is. `lacks_file`: it is surely not tracked.

    A missing file counts as in it, since git leaves no trace of those that it removes.
    """

    def __init__(self, folder: str, path: str) -> None:
        self.has_file, self.lacks_file, self._blob = False, False, ""
        try:
            found, index = os.stat(path), read(folder, "index")
        except FileNotFoundError:
            self.has_file = True
            return
        # In each version, an entry has the file's mtime, its device, its inode, four more numbers,
        # and the name of its text.
        seconds, nanoseconds = divmod(found.st_mtime_ns, 10**9)
        changed, inode = (seconds << 32 | nanoseconds) % 2**64, found.st_ino % 2**32
        pattern = re.escape(changed.to_bytes(8)) + b"...." + re.escape(inode.to_bytes(4))
        if entry := re.search(pattern + b".{16}(.{32})", index, re.DOTALL):
            self.has_file, self._blob = True, entry[1].hex()
        # Version 4 shortens names, a split index keeps them elsewhere, and macOS respells them.
        name = os.fsencode(os.path.basename(path))
        has_names = index[7:8] != b"\4" and b"link\0\0" not in index and name.isascii()
        self.lacks_file = has_names and not entry and name + b"\0" not in index

    def stored_at(self, objects: str) -> float:
        """Zero for a text that is packed. Its name is a SHA-1 or a SHA-256."""
        paths = (os.path.join(objects, self._blob[:2], self._blob[2:n]) for n in (40, 64))
        # A merge that comes to the same text touches it.
        return max([0, *(disk.born_at(each) or changed_at(each) for each in paths if self._blob)])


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

"""What git is doing to a chat's folder, read from the files in `.git`. It runs no program."""

import os
import re

from tailroom.platform import disk, real_paths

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
        # If it has only checked out another branch or commit: when it stored the text there.
        self.stored_at = float("inf")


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
    is_late = not is_near("index", 0)
    if not is_midway and is_late and not (has_moved and is_near("index", 0, float("inf"))):
        return Activity(is_locked)
    index = _Index(folder, chat)
    if index.lacks_file:
        return Activity(is_locked)
    if is_midway:
        return Activity(is_locked, wrote=True, may_return=True)
    # `git add` stores a file's text after a writer has saved it.
    stored_at = index.stored_at(os.path.join(folder, common, "objects"))
    wrote = stored_at <= changed_at and (index.has_file or not is_late)
    found = Activity(is_locked, wrote, wrote and has_moved)
    if has_moved and index.has_file and stored_at < changed_at and _has_switched(folder):
        found.stored_at = stored_at
    return found


def _has_switched(folder: str) -> bool:
    """Whether the last that was done to HEAD, commits aside, was a checkout."""
    steps = re.findall(rb"\t(?!commit)(\w+)", _read(folder, "logs/HEAD", last=4096))
    return steps[-1:] == [b"checkout"]


def last_checkout(chat: str) -> tuple[bytes, bytes]:
    """The branch or commit that it left, and the one that it went to."""
    log = _read(folder, "logs/HEAD", last=1 << 16) if (folder := folder_of(chat)) else b""
    return [(b"", b""), *re.findall(rb"\tcheckout: moving from (\S+) to (\S+)", log)][-1]


def has_committed(chat: str, since: float) -> bool:
    folder = folder_of(chat)
    return folder is not None and _changed_at(folder, "COMMIT_EDITMSG") > since


def _read(folder: str, name: str, last: int | None = None) -> bytes:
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
    is_locked = abs(_changed_at(folder, "index.lock") - _changed_at(path)) <= _LONG
    return is_locked or _Index(folder, path).has_file


def has_merged(chat: str, since: float) -> bool:
    """Whether a merge or a rebase began after that time, and the file was made after it began."""
    if not (folder := folder_of(chat)) or (began := _changed_at(folder, "ORIG_HEAD")) <= since:
        return False
    return began <= (disk.born_at(chat) or _changed_at(chat))


def _changed_at(*path: str) -> float:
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
            found, index = os.stat(path), _read(folder, "index")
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
        return max([0, *(disk.born_at(each) or _changed_at(each) for each in paths if self._blob)])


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

"""A work tree's branches and checkouts, read from the files in `.git`. It runs no program."""

import re
from typing import NamedTuple

from tailroom.files import git

_STEP = re.compile(
    rb"(?m)^(\w+) (\w+) .* (\d+) [-+]\d+\t(?:checkout: moving from (\S+) to (\S+))?(\w*)"
)


class Checkout(NamedTuple):
    left: bytes = b""
    branch: bytes = b""
    commit: bytes = b""
    # In whole seconds.
    time: int = 0
    # A merge, a pull or the like has come since.
    is_followed: bool = False


def last_checkout(folder: str) -> Checkout:
    """Of another commit. One that only starts a branch changes no file."""
    is_followed = False
    steps = _STEP.findall(git.read(folder, "logs/HEAD", last=1 << 16))
    for old, new, time, left, branch, other in reversed(steps):
        if branch and old != new:
            return Checkout(left, branch, new, int(time), is_followed)
        is_followed |= other not in (b"", b"commit")
    return Checkout()


def current(folder: str) -> bytes:
    """Empty if no branch is checked out."""
    return git.read(folder, "HEAD").strip().partition(b"ref: refs/heads/")[2]


def default(folder: str) -> bytes:
    remote = git.read(git.shared(folder), "refs/remotes/origin/HEAD").strip()
    usual = (each for each in (b"main", b"master") if tips(folder, each))
    return remote.partition(b"refs/remotes/origin/")[2] or next(usual, b"")


def tips(folder: str, branch: bytes) -> set[bytes]:
    """Its last commit here and on `origin`. Empty if there is no such branch."""
    shared, found = git.shared(folder), set[bytes]()
    for ref in (b"refs/heads/" + branch, b"refs/remotes/origin/" + branch) if branch else ():
        loose = git.read(shared, ref.decode(errors="surrogateescape")).strip()
        packed = rb"(?m)^(\w+) %s$" % re.escape(ref)
        found.update([loose] if loose else re.findall(packed, git.read(shared, "packed-refs")))
    return found

"""What only macOS needs of files."""

from __future__ import annotations

import contextlib
import os
import sys
import unicodedata

assert sys.platform == "darwin"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


@contextlib.contextmanager
def opened_again(fd: int, path: str) -> Iterator[int]:
    """A descriptor for one append, since FSEvents tells of a write only when its file is closed."""
    with contextlib.ExitStack() as held:
        # A file that has lost its name is written all the same.
        with contextlib.suppress(OSError):
            again = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOFOLLOW_ANY)
            held.callback(os.close, again)
            fd = again if os.path.sameopenfile(fd, again) else fd
        yield fd


def as_on_disk(path: str, path_of: Callable[[int], str]) -> str:
    """In the case and the Unicode form that each existing part of a real path was made with."""
    try:
        fd = os.open(path, os.O_EVTONLY | os.O_NONBLOCK)
    except OSError:
        above, name = os.path.split(path)
        return os.path.join(as_on_disk(above, path_of), name) if name else path
    try:
        found = path_of(fd)
    finally:
        os.close(fd)
    # A file with hard links may answer with any of its names.
    return found if _folded(found) == _folded(path) else path


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()

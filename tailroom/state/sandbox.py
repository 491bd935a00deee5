"""Where a command keeps a chat's state when it cannot write the home, as in an agent's sandbox.

It gets a spare folder: beside the chat, or else in a temporary folder. Each side reads the other's
files and writes only its own. Outside, a spare folder is untrusted input.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import json
import os
import stat

from xxhash import xxh3_64_hexdigest

from tailroom.errors import TailroomError
from tailroom.platform import disk, locks, real_paths
from tailroom.state import home, migrations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import BinaryIO

ASK = "ask your user to approve this one command outside the sandbox"
_BESIDE = ".tailroom-sandbox"
# Bounds on what is taken from a spare folder.
_MAX_ENTRIES, _MAX_JSON = 1000, 1 << 16


def is_inside() -> bool:
    """Whether the home can be neither written nor made."""
    path = home.root()
    while disk.TELLS_SANDBOXES and not os.path.exists(path):
        path = os.path.dirname(path)
    return disk.TELLS_SANDBOXES and not os.access(path, os.W_OK)


def refusal(what: str) -> TailroomError:
    return TailroomError(f"{what} cannot be done from inside a sandbox; {ASK}", "sandbox")


def refuse(what: str) -> None:
    """Before the first step of something that would fail halfway."""
    if is_inside():
        raise refusal(what)


def hint(error: BaseException) -> str:
    """To follow an error that a sandbox is likely to have caused."""
    is_denial = isinstance(error, OSError) and error.errno in (errno.EROFS, errno.EPERM)
    return f"; {ASK}" if is_denial and is_inside() else ""


def where() -> str:
    """To follow the name of a command that a sandbox cannot run."""
    return " outside the sandbox" if is_inside() else ""


@functools.lru_cache(1024)
def _candidates(root: str, chat: str) -> list[str]:
    from tailroom.platform import system

    def name(about: str) -> str:
        return xxh3_64_hexdigest(os.fsencode(f"{root}\0{about}"))

    above, file = os.path.split(chat)
    temporary = f"tailroom-{system.user_id()}-{name(chat)}"
    return [
        # By its name alone, so that it still holds when the chat's folder has moved.
        os.path.join(above, _BESIDE, name(file)),
        *(os.path.join(folder, temporary) for folder in system.temporary_folders()),
    ]


def is_ours(folder: str) -> bool:
    """Other users can make folders in the same places."""
    from tailroom.platform import system

    try:
        found = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == system.user_id()


def folders(chat: str) -> list[str]:
    """The chat's spare folders that exist."""
    return list(filter(is_ours, _candidates(home.root(), chat))) if disk.TELLS_SANDBOXES else []


def is_beside(chat: str, folder: str) -> bool:
    """Whoever could make that spare folder can write the chat too."""
    return folder == _candidates(home.root(), chat)[0]


def make_ignored(folder: str) -> None:
    """Makes a folder beside a chat that git passes over, unless it exists."""
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder)
        real_paths.replace(os.path.join(folder, ".gitignore"), b"*\n", 0o666)


def own_folder(chat: str) -> str:
    """The spare folder that this command writes, made if need be."""
    for folder in _candidates(home.root(), chat):
        above = os.path.dirname(folder)
        with contextlib.suppress(OSError):
            if os.path.basename(above) == _BESIDE:
                make_ignored(above)
        with contextlib.suppress(OSError):
            os.mkdir(folder, 0o700)
        if is_ours(folder) and os.access(folder, os.W_OK):
            return folder
    raise TailroomError(
        f"there is nowhere to keep a reader's place: {home.root()}, the chat's folder and the "
        "temporary folder are all read-only; set TMPDIR to a folder that can be written",
        "sandbox",
    )


def keeps_state(chat: str) -> bool:
    """A command that only reads makes neither a home nor a spare folder."""
    return bool(folders(chat)) if is_inside() else home.exists()


def writable(chat: str, in_home: str) -> str:
    """Where this command writes one of a chat's files: in the home, if it can."""
    return os.path.join(own_folder(chat), os.path.basename(in_home)) if is_inside() else in_home


def copies(chat: str, in_home: str) -> list[str]:
    """Where sandboxed commands may have written that file instead."""
    return [os.path.join(folder, os.path.basename(in_home)) for folder in folders(chat)]


def entries(chat: str, suffix: str, spare_folders: list[str] | None = None) -> list[str]:
    """The paths of that kind in the chat's spare folders, in the order of their names."""
    found: list[str] = []
    for folder in folders(chat) if spare_folders is None else spare_folders:
        with contextlib.suppress(OSError):
            names = sorted(name for name in os.listdir(folder) if name.endswith(suffix))
            found += [os.path.join(folder, name) for name in names[:_MAX_ENTRIES]]
    return sorted(found, key=os.path.basename)


def lock(chat: str, in_home: str) -> locks.Lock:
    """The home's lock if there is one, since a file that can only be read can still be locked."""
    if is_inside() and os.access(in_home, os.R_OK):
        return locks.Lock(in_home, flags=os.O_RDONLY)
    return locks.Lock(writable(chat, in_home))


def open_either(path: str) -> BinaryIO:
    """Opens a file of the home, which may be behind a link, or of a spare folder, to read it."""
    is_home = path.startswith(home.root() + os.sep)
    return open(path, "rb", opener=disk.open_file if is_home else real_paths.open_regular)


def save(path: str, data: Mapping[str, object], format: migrations.Document) -> None:
    """To a path from `writable`."""
    if is_inside():
        real_paths.replace(path, json.dumps({**data, "version": format.version}).encode())
    else:
        home.save(path, data)


def load(path: str, format: migrations.Document, limit: int = _MAX_JSON) -> home.Shape:  # type: ignore[type-var]
    """What `save` wrote, or else nothing. It is untrusted: the caller checks each value."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        with open_either(path) as file:
            data = json.loads(file.read(limit))
        if isinstance(data, dict) and data.pop("version", None) == format.version:
            return data  # type: ignore[return-value]
    return {}  # type: ignore[return-value]

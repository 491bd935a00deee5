"""The home folder, which holds all machine state, and the small JSON files in it."""

from __future__ import annotations

import json
import os

from xxhash import xxh3_64_hexdigest

from tailroom.errors import TailroomError
from tailroom.platform import disk, real_paths
from tailroom.state import migrations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import TypeVar

    Shape = TypeVar("Shape", bound=Mapping[str, object])
    _Value = TypeVar("_Value")


def root() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("TAILROOM_HOME") or "~/.tailroom"))


def path(*parts: str) -> str:
    return os.path.join(root(), *parts)


def chats_folder() -> str:
    """Where `tailroom new` puts a chat, unless it is told otherwise."""
    return os.environ.get("TAILROOM_DIR") or os.environ.get("TREEBIRD_COLLAB_DIR") or "~/collab"


def real_path(given: str) -> str:
    """A path as the user typed it, in the one form by which files are known."""
    return disk.real_path(os.path.expanduser(given))


def exists() -> bool:
    """A command that only reads makes no home, and so keeps nothing until there is one."""
    return os.path.isdir(root())


def make(folder: str) -> str:
    """Makes a folder of the home, if need be."""
    if not os.path.isdir(folder):
        disk.make_private(folder)
        disk.set_mode(root(), 0o700)
    return folder


def entries(folder: str) -> list[str]:
    """The names in a folder, which may not have been made yet."""
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def state_folder(chat: str) -> str:
    """Where this machine keeps what it knows of a chat file, given by its real path."""
    return path("files", state_name(chat))


def state_name(chat: str) -> str:
    return xxh3_64_hexdigest(os.fsencode(chat))


def replace_file(target: str, data: bytes, mode: int = 0o600, durable: bool = False) -> None:
    if target.startswith(root() + os.sep):
        make(os.path.dirname(target))
    folder, name = os.path.split(target)
    real_paths.replace(os.path.join(os.path.realpath(folder), name), data, mode, durable)


def remove(target: str) -> None:
    try:
        disk.unlink(target)
    except FileNotFoundError:
        return


def save(target: str, data: Mapping[str, object], durable: bool = False) -> None:
    load_cache(target)  # Refuses to replace what a newer tailroom wrote.
    stored = json.dumps({**data, "version": _format(target).version})
    replace_file(target, stored.encode(), durable=durable)


def load(target: str) -> dict[str, object] | None:
    """What `save` wrote, in today's format, or None if there is no such file."""
    try:
        data: dict[str, object] = json.loads(disk.read(target))
        _format(target).upgrade(data, data.pop("version"), target)  # type: ignore[arg-type]
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise TailroomError(f"{target} is damaged; run `tailroom doctor`", "damaged") from error
    return data


def load_cache(target: str) -> Shape:  # type: ignore[type-var]
    """Like `load`, for state that can be made again: a damaged file counts as an empty one.

    mypy has the caller name its shape, as in `stored: LinkStatus = load_cache(path)`.
    """
    try:
        return load(target) or {}  # type: ignore[return-value]
    except TailroomError as error:
        if error.code == migrations.NEWER:
            raise
        return {}  # type: ignore[return-value]


def cached(target: str, key: str, default: _Value) -> _Value:
    """One value of such a file."""
    stored: dict[str, _Value] = load_cache(target)
    return stored.get(key, default)


def _format(target: str) -> migrations.Document:
    return migrations.of_home_file(target.removeprefix(root()).replace(os.sep, "/"))

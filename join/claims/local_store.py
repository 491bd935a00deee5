"""A local room's claims. They lie beside its chat, where every home and sandbox finds the same."""

from __future__ import annotations

import contextlib
import json
import os
import time

from tailroom.claims import MAX_IN_ROOM, MAX_PATH, MAX_SECONDS, Claim, ClaimRequest, ClaimTable
from tailroom.errors import TailroomError, explain
from tailroom.platform import locks, real_paths
from tailroom.state import migrations, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tailroom.state.permissions import Permissions

_FOLDER = ".tailroom-claims"
_MAX_FILE = 4 * MAX_PATH * MAX_IN_ROOM
_PATIENCE = 15.0


def _path(chat: str, suffix: str = ".json") -> str:
    above, name = os.path.split(chat)
    return os.path.join(above, _FOLDER, name + suffix)


def load(permissions: Permissions) -> ClaimTable:
    """Anything may have written the file, so a row that is no claim is passed over."""
    stored: dict[str, object] = sandbox.load(
        _path(permissions.chat), migrations.LOCAL_CLAIMS, _MAX_FILE
    )
    rows, now, found = stored.get("rows"), time.time(), []
    for row in rows[:MAX_IN_ROOM] if isinstance(rows, list) else ():
        with contextlib.suppress(TailroomError, TypeError, ValueError, AttributeError):
            path, holder, until = row
            [path] = ClaimRequest(holder, [path], 0).paths
            if permissions.admits(holder):
                found.append(Claim(path, holder, min(until, now + MAX_SECONDS)))
    return ClaimTable(found, now)


@contextlib.contextmanager
def changing(permissions: Permissions) -> Iterator[ClaimTable]:
    """The table, under a lock. It is stored unless the block raises."""
    path = _path(permissions.chat)
    with os.fdopen(_open_lock(permissions.chat)) as lock:
        if not locks.lock_within(lock.fileno(), _PATIENCE):
            raise TailroomError(f"another command keeps {path} locked; try again", "busy")
        yield (table := load(permissions))
        stored = {"rows": table.rows, "version": migrations.LOCAL_CLAIMS.version}
        real_paths.replace(path, json.dumps(stored).encode(), 0o666)


def end_denied(permissions: Permissions) -> None:
    """So that allowing a name again does not bring its claims back."""
    if os.path.exists(_path(permissions.chat)):
        with changing(permissions):
            pass


def remove(chat: str) -> None:
    real_paths.remove(_path(chat))


def _open_lock(chat: str) -> int:
    folder = os.path.dirname(path := _path(chat, ".lock"))
    try:
        sandbox.make_ignored(folder)
        return real_paths.open_regular(path, os.O_RDWR | os.O_CREAT)
    except OSError as error:
        remedy = f"use tailroom's `claim` tool, or {sandbox.ASK}"
        raise TailroomError(
            f"a local room's claims lie beside its chat ({explain(error)}); "
            + (remedy if sandbox.is_inside() else "make that folder writable"),
            "sandbox" if sandbox.is_inside() else "error",
        ) from None

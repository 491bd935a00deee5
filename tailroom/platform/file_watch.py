"""Notice of changes in folders. Events can be lost, so callers also check on a slow timer."""

from __future__ import annotations

import contextlib
import os
import select
import sys
import time
from typing import Protocol

# Stands for any path, when events were dropped.
EVERYTHING = ""
KIND = {"linux": "inotify", "win32": "ReadDirectoryChangesW"}.get(sys.platform, "watchfiles")
REMEDY = (
    "`sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288`"
    if sys.platform == "linux"
    else "let this user read the folder, or move the chat"
)


class Watcher(Protocol):
    def fileno(self) -> int:
        """Readable when `changes` has something."""

    def add(self, folder: str) -> None:
        """Watches a folder, not a file, since editors and sync tools replace files."""

    def changes(self) -> set[str]:
        """The paths that changed since the last call. Does not block."""

    def close(self) -> None: ...


class InotifyWatcher:
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._inotify = INotify(nonblocking=True)
        self._mask = flags.MODIFY | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._folders: dict[int, str] = {}

    def fileno(self) -> int:
        return int(self._inotify.fileno())

    def add(self, folder: str) -> None:
        self._folders[self._inotify.add_watch(folder, self._mask)] = folder

    def changes(self) -> set[str]:
        return {
            f"{self._folders[event.wd]}/{event.name}" if event.wd in self._folders else EVERYTHING
            for event in self._inotify.read(timeout=0)
        }

    def close(self) -> None:
        self._inotify.close()


def open_watcher() -> Watcher:
    if sys.platform == "win32":
        from tailroom.platform.windows.watch import FolderWatcher

        return FolderWatcher(lost=EVERYTHING)
    if sys.platform == "linux":
        # A user gets only so many inotify instances.
        with contextlib.suppress(OSError):
            return InotifyWatcher()
    from tailroom.platform.portable_watch import PortableWatcher

    return PortableWatcher(lost=EVERYTHING)


def probe(folder: str) -> None:
    """Raises OSError if this system's watcher cannot watch the folder."""
    if KIND == "watchfiles":
        from tailroom.platform import portable_watch

        portable_watch.probe(folder)
    else:
        with contextlib.closing(InotifyWatcher() if KIND == "inotify" else open_watcher()) as tried:
            tried.add(folder)


class Waiter:
    """Blocks a plain program until one of some files may have changed."""

    # Network mounts and some containers never send events.
    CHECK_EVERY = 0.4

    def __init__(self, *paths: str) -> None:
        self._paths = {*paths, EVERYTHING}
        self._watcher = open_watcher()
        for folder in {os.path.dirname(path) for path in paths}:
            with contextlib.suppress(OSError):
                self._watcher.add(folder)

    def wait(self, limit: float = CHECK_EVERY) -> None:
        until = time.monotonic() + min(limit, self.CHECK_EVERY)
        while (left := until - time.monotonic()) > 0:
            ready = select.select([self._watcher], [], [], left)[0]
            if ready and self._paths & self._watcher.changes():
                return

    def close(self) -> None:
        self._watcher.close()

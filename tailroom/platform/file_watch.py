"""Notice of changes in folders. Events can be lost, so callers also check on a slow timer."""

from __future__ import annotations

import contextlib
import os
import select
import sys
import threading
import time
from typing import Protocol

# Stands for any path, when events were dropped.
EVERYTHING = ""
KIND = {"linux": "inotify", "win32": "ReadDirectoryChangesW"}.get(sys.platform, "watchfiles")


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


class PortableWatcher:
    """watchfiles in a thread, which reports through a pipe. Windows cannot select one."""

    def __init__(self) -> None:
        self._readable, self._writable = os.pipe()
        if sys.platform != "win32":
            os.set_blocking(self._readable, False)
        self._folders: set[str] = set()
        self._changed: list[str] = []
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def fileno(self) -> int:
        return self._readable

    def add(self, folder: str) -> None:
        if folder not in self._folders:
            os.stat(folder)
            self._folders.add(folder)
            self._halt()
            self._thread = threading.Thread(target=self._run, args=self._folders, daemon=True)
            self._thread.start()

    def changes(self) -> set[str]:
        with contextlib.suppress(BlockingIOError):
            os.read(self._readable, 4096)
        return {self._changed.pop() for _ in range(len(self._changed))}

    def close(self) -> None:
        self._halt()
        os.close(self._readable)
        os.close(self._writable)

    def _halt(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()
        self._stop.clear()

    def _run(self, *folders: str) -> None:
        import watchfiles

        events = watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=20,
            step=20,
            recursive=False,
            stop_event=self._stop,
        )
        # Without events, the caller's timer still finds every change.
        with contextlib.suppress(OSError, RuntimeError):
            for batch in events:
                self._changed.extend(path for _, path in batch)
                os.write(self._writable, b".")


def open_watcher() -> Watcher:
    if sys.platform == "win32":
        from tailroom.platform.windows.watch import FolderWatcher

        return FolderWatcher(lost=EVERYTHING)
    if sys.platform == "linux":
        # A user gets only so many inotify instances.
        with contextlib.suppress(OSError):
            return InotifyWatcher()
    return PortableWatcher()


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

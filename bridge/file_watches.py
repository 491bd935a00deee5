"""One file watcher for the whole process."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from concurrent.futures import Future

from tailroom.platform import event_loop, file_watch, threads

Callback = Callable[[str], None]


class Watches:
    def __init__(self) -> None:
        self._watcher = file_watch.open_watcher()
        # By folder, each with its prefix.
        self._callbacks: dict[str, dict[Callback, str]] = {}
        self._starting: dict[str, Future[None]] = {}
        event_loop.on_readable(self._watcher.fileno(), self._dispatch)

    def add(
        self, folder: str, callback: Callback, prefix: str = "", may_hang: bool = False
    ) -> None:
        """`callback` gets each path that changes in the folder, and starts with `prefix`."""
        if not may_hang:
            self._watch(folder)
        elif folder not in self._starting or self._starting[folder].done():
            self._starting[folder] = threads.start(lambda: self._watch(folder))
        self._callbacks.setdefault(folder, {})[callback] = prefix

    def remove(self, folder: str, callback: Callback) -> None:
        self._callbacks.get(folder, {}).pop(callback, None)

    def close(self) -> None:
        event_loop.off_readable(self._watcher.fileno(), asyncio.get_running_loop())
        self._watcher.close()

    def _watch(self, folder: str) -> None:
        # Without events, the slow check still finds every change.
        with contextlib.suppress(OSError):
            self._watcher.add(folder)

    def _dispatch(self) -> None:
        for path in self._watcher.changes():
            if path == file_watch.EVERYTHING:
                due = [each for callbacks in self._callbacks.values() for each in callbacks]
            else:
                callbacks = self._callbacks.get(os.path.dirname(path), {})
                due = [each for each, prefix in callbacks.items() if path.startswith(prefix)]
            for callback in due:
                callback(path)

"""One file watcher for the whole process."""

import asyncio
import contextlib
import os
from collections.abc import Callable

from tailroom.platform import event_loop, file_watch

Callback = Callable[[str], None]


class Watches:
    def __init__(self) -> None:
        self._watcher = file_watch.open_watcher()
        # By folder, each with its prefix.
        self._callbacks: dict[str, dict[Callback, str]] = {}
        event_loop.on_readable(self._watcher.fileno(), self._dispatch)

    def add(self, folder: str, callback: Callback, prefix: str = "") -> None:
        """`callback` gets each path that changes in the folder, and starts with `prefix`."""
        # Without events, the slow check still finds every change.
        with contextlib.suppress(OSError):
            self._watcher.add(folder)
        self._callbacks.setdefault(folder, {})[callback] = prefix

    def remove(self, folder: str, callback: Callback) -> None:
        self._callbacks.get(folder, {}).pop(callback, None)

    def close(self) -> None:
        event_loop.off_readable(self._watcher.fileno(), asyncio.get_running_loop())
        self._watcher.close()

    def _dispatch(self) -> None:
        for path in self._watcher.changes():
            if path == file_watch.EVERYTHING:
                due = [each for callbacks in self._callbacks.values() for each in callbacks]
            else:
                callbacks = self._callbacks.get(os.path.dirname(path), {})
                due = [each for each, prefix in callbacks.items() if path.startswith(prefix)]
            for callback in due:
                callback(path)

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
        self._callbacks: dict[str, list[Callback]] = {}
        event_loop.on_readable(self._watcher.fileno(), self._dispatch)

    def add(self, folder: str, callback: Callback) -> None:
        """`callback` gets each path that changes in the folder."""
        # Without events, the slow check still finds every change.
        with contextlib.suppress(OSError):
            self._watcher.add(folder)
        callbacks = self._callbacks.setdefault(folder, [])
        if callback not in callbacks:
            callbacks.append(callback)

    def remove(self, folder: str, callback: Callback) -> None:
        with contextlib.suppress(KeyError, ValueError):
            self._callbacks[folder].remove(callback)

    def close(self) -> None:
        event_loop.off_readable(self._watcher.fileno(), asyncio.get_running_loop())
        self._watcher.close()

    def _dispatch(self) -> None:
        for path in self._watcher.changes():
            folders = (
                list(self._callbacks) if path == file_watch.EVERYTHING else [os.path.dirname(path)]
            )
            for folder in folders:
                for callback in self._callbacks.get(folder, ()):
                    callback(path)

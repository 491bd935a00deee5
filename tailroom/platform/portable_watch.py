"""watchfiles in a thread, which reports through a pipe. Windows cannot select one."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator

# Seconds between looks for folders that have gone or come back.
_REVIEW = 1.0


class PortableWatcher:
    """watchfiles takes its folders once, and all must exist, so any change of them restarts it.

    `lost` is reported after each start, for what happened before it.
    """

    def __init__(self, lost: str) -> None:
        self._readable, self._writable = os.pipe()
        if sys.platform != "win32":
            os.set_blocking(self._readable, False)
            os.set_blocking(self._writable, False)
        self._lost = lost
        self._folders: frozenset[str] = frozenset()
        self._changed: list[str] = []
        self._restart = threading.Event()
        self._has_started = self._is_closed = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def fileno(self) -> int:
        return self._readable

    def add(self, folder: str) -> None:
        if folder not in self._folders:
            self._folders |= {folder}
            self._restart.set()

    def changes(self) -> set[str]:
        with contextlib.suppress(BlockingIOError):
            os.read(self._readable, 4096)
        return {self._changed.pop() for _ in range(len(self._changed))}

    def close(self) -> None:
        self._is_closed = True
        self._restart.set()
        # It may be stuck on a mount that hangs.
        self._thread.join(_REVIEW)
        os.close(self._readable)

    def is_set(self) -> bool:
        """Whether watchfiles should stop. It first asks when its watches are in place."""
        if not self._has_started:
            self._has_started = True
            self._report([self._lost])
        return self._restart.is_set()

    def _report(self, paths: Iterable[str]) -> None:
        self._changed.extend(paths)
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            os.write(self._writable, b".")

    def _run(self) -> None:
        while not self._is_closed:
            self._restart.clear()
            try:
                if not self._is_closed:
                    self._watch()
            except (OSError, RuntimeError):
                # Meanwhile the caller's timer finds every change.
                self._restart.wait(_REVIEW)
        os.close(self._writable)

    def _watch(self) -> None:
        if not (present := self._present()):
            self._restart.wait(_REVIEW)
            return
        # FSEvents tells real paths, and /tmp is a link there.
        given: dict[str, list[str]] = {}
        for folder in present:
            given.setdefault(os.path.realpath(folder), []).append(folder)
        self._has_started, review_at = False, time.monotonic() + _REVIEW
        for paths in _events(given, _REVIEW, self):
            places = map(os.path.split, paths)
            if changed := [f"{to}/{name}" for real, name in places for to in given.get(real, ())]:
                self._report(changed)
            # A folder that is made again may get its old inode, so its own event counts too.
            if any(is_deleted and path in given for path, is_deleted in paths.items()):
                return
            if time.monotonic() >= review_at:
                review_at = time.monotonic() + _REVIEW
                if self._present() != present:
                    return

    def _present(self) -> dict[str, int]:
        found = {}
        for folder in self._folders:
            with contextlib.suppress(OSError):
                found[folder] = os.stat(folder).st_ino
        return found


def probe(folder: str) -> None:
    """Raises OSError if the folder cannot be watched."""
    try:
        next(_events([folder], 0.001))
    except RuntimeError as error:
        raise OSError(str(error)) from None


def _events(
    folders: Iterable[str], patience: float, stop: PortableWatcher | None = None
) -> Iterator[dict[str, bool]]:
    """Paths that changed, each with whether it was deleted. None, when the patience has run out."""
    import watchfiles

    for batch in watchfiles.watch(
        *folders,
        watch_filter=None,
        debounce=20,
        step=20,
        recursive=False,
        stop_event=stop,
        rust_timeout=int(patience * 1000),
        yield_on_timeout=True,
        ignore_permission_denied=stop is not None,
    ):
        yield {path: (watchfiles.Change.deleted, path) in batch for _, path in batch}

"""A room's files in the shared folder. Every call may block, so each runs in a thread."""

import contextlib
import errno
import os
import re
import stat
from collections.abc import Callable

from tailroom.bridge.shared_folder import spool
from tailroom.platform import real_paths

_NAME = re.compile(r"([0-9a-f]{64})\.(?:\d{1,19}\.spool|beacon)")
_MAX_FILE = 8 << 20

_Stamp = tuple[int, int, int]


def state_name(key: str) -> str:
    return f"{key}.beacon"


def spool_name(key: str, start: int) -> str:
    return f"{key}.{start}.spool"


def writer_of(name: str) -> str:
    return name.partition(".")[0]


def of_room(shared: str, room: str) -> str:
    return os.path.join(shared, f"tailroom-{room}")


class RoomDirectory:
    def __init__(self, shared: str, room: str, key: str) -> None:
        self.path = of_room(shared, room)
        self._shared, self.key = shared, key
        self._was_mount = False
        self._written: dict[str, tuple[bytes, _Stamp | None]] = {}
        self._seen: dict[str, tuple[_Stamp | None, int]] = {}

    def write(self, files: dict[str, bytes]) -> None:
        """Makes our files these."""
        for name, data in files.items():
            if name not in self._written or self._written[name][0] != data:
                self._ensure(name, data)
        for name in self._written.keys() - files.keys():
            self._remove(name)
            del self._written[name]

    def mend(self, files: dict[str, bytes], dead_keys: set[str]) -> None:
        """Like `write`, whatever has happened to the files. Removes those of dead keys too."""
        self._was_mount = self._was_mount or os.path.ismount(self._shared)
        for name in self._list():
            if name not in files and (writer_of(name) == self.key or writer_of(name) in dead_keys):
                self._remove(name)
        for name, data in files.items():
            self._ensure(name, data)
        self._written = {name: self._written[name] for name in files}

    def read(self, keys: set[str], closely: bool) -> dict[str, list[spool.Signed]]:
        """The records in each file of these writers that has changed, or has gone."""
        changed: dict[str, list[spool.Signed]] = {}
        seen = {}
        for name in self._list():
            if _NAME.fullmatch(name) and writer_of(name) in keys and (stamp := self._stamp(name)):
                old_stamp, digest = seen[name] = self._seen.get(name, (None, 0))
                # A state file keeps its size, and some mounts keep only whole seconds.
                if stamp != old_stamp or (closely and name.endswith(".beacon")):
                    data = self._read(name)
                    seen[name] = (
                        stamp if len(data) >= min(stamp[0], _MAX_FILE) else None,
                        hash(data),
                    )
                    if hash(data) != digest:
                        changed[name] = spool.parse(data)
        changed |= {name: [] for name in self._seen.keys() - seen.keys()}
        self._seen = seen
        return changed

    def purge(self, is_tainted: Callable[[spool.Signed], bool]) -> None:
        """Removes others' files too. A writer that is away writes its own again on its return."""
        for name in self._list():
            if any(map(is_tainted, spool.parse(self._read(name)))):
                self._remove(name)

    def _list(self) -> list[str]:
        try:
            return os.listdir(self.path)
        except FileNotFoundError:
            self._create()
            return []

    def _stamp(self, name: str) -> _Stamp | None:
        try:
            found = os.lstat(os.path.join(self.path, name))
        except FileNotFoundError:
            return None
        return found.st_size, found.st_mtime_ns, found.st_ctime_ns

    def _ensure(self, name: str, data: bytes) -> None:
        old, left = self._written.pop(name, (b"", None))
        if (stamp := self._stamp(name)) != left:
            # Sync tools and mounts change times, which alone is no reason to write.
            old = self._read(name)
        if old != data:
            path, start = os.path.join(self.path, name), len(old) if data.startswith(old) else 0
            if not start and os.path.islink(path):
                real_paths.remove(path)
            with open(path, "ab" if start else "wb", opener=real_paths.open_file) as file:
                file.write(data[start:])
            stamp = self._stamp(name)
        self._written[name] = data, stamp

    def _create(self) -> None:
        if self._was_mount and not os.path.ismount(self._shared):
            raise OSError(errno.ENOENT, "it is no longer mounted", self._shared)
        mode = stat.S_IMODE(os.stat(self._shared).st_mode)
        with contextlib.suppress(FileExistsError):
            # Other users write here too.
            real_paths.make_folder(self.path, mode)

    def _read(self, name: str) -> bytes:
        """Empty if it cannot be read now. One bad file must not hold up the others."""
        try:
            with open(os.path.join(self.path, name), "rb", opener=real_paths.open_file) as file:
                return file.read(min(os.fstat(file.fileno()).st_size, _MAX_FILE)) or b""
        except OSError:
            return b""

    def _remove(self, name: str) -> None:
        with contextlib.suppress(PermissionError, IsADirectoryError):
            real_paths.remove(os.path.join(self.path, name))

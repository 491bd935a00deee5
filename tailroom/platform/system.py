"""Files, locks and processes: the calls that differ between platforms."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import functools
import os
import sys
import time

from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Bytes far past the end of any chat. SMB enforces locks, so locking real bytes would block writers.
APPEND_BYTE = 1 << 62
_BRIDGE_BYTE = APPEND_BYTE + 1
# Elsewhere a lock belongs to the process, and closing any descriptor of the file drops it.
CLAIMS_LAST = sys.platform == "linux"
IS_LINUX, IS_MACOS = sys.platform == "linux", sys.platform == "darwin"
_MAX_SOCKET_PATH = 100

set_mode, user_id = os.chmod, os.getuid


class Lock:
    """Holds a lock file for a `with` block. The kernel releases it if the holder dies."""

    def __init__(self, path: str, wait: bool = True, flags: int = os.O_RDWR | os.O_CREAT) -> None:
        make_private(os.path.dirname(path))
        self.fd = os.open(path, flags, 0o600)
        try:
            fcntl.flock(self.fd, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BaseException:
            os.close(self.fd)
            raise

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)


def try_lock(path: str) -> Lock | None:
    # Those who only test the lock hold it for a moment too.
    for _ in range(20):
        with contextlib.suppress(BlockingIOError):
            return Lock(path, wait=False)
        time.sleep(0.005)
    return None


def wait_until(condition: Callable[[], object], seconds: float, pause: float = 0.01) -> bool:
    """Polls for something that sends no event. False if the time ran out."""
    give_up = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < give_up:
        time.sleep(pause)
    return bool(holds)


def lock_within(fd: int, seconds: float, shared: bool = False) -> bool:
    """Takes the lock that `Lock` takes, or gives up."""
    give_up, pause = time.monotonic() + seconds, 0.0001
    while True:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            return True
        if time.monotonic() > give_up:
            return False
        time.sleep(pause := min(pause * 1.5, 0.002))


def unlock(fd: int) -> None:
    fcntl.flock(fd, fcntl.LOCK_UN)


def restrict(fd: int, mode: int) -> None:
    """Takes away the permissions that `mode` lacks."""
    if (found := os.fstat(fd).st_mode & 0o777) & ~mode:
        os.fchmod(fd, found & mode)


def stamp(path: str) -> tuple[int, int, int] | None:
    """Changes whenever the file does. None if it is missing."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def identity(path: str) -> list[int]:
    """A file's inode and birth time, since inodes are soon used again. Empty if it is missing.

    The time is 0 on a file system that keeps none.
    """
    try:
        found = os.stat(path)
    except OSError:
        return []
    if sys.platform != "linux":
        return [found.st_ino, int(getattr(found, "st_birthtime", 0) * 1e6)]
    import ctypes

    # Python has no `statx`. These are AT_FDCWD, STATX_BTIME, and that field's place.
    answer, statx = ctypes.create_string_buffer(256), getattr(ctypes.pythonapi, "statx", None)
    if not statx or statx(-100, os.fsencode(path), 0, 0x800, answer):
        return [found.st_ino, 0]
    words = memoryview(answer.raw).cast("I")
    born = memoryview(answer.raw).cast("q")[10] * 10**9 + words[22]
    return [found.st_ino, born if words[0] & 0x800 else 0]


def path_of(fd: int) -> str:
    """Where an open file or folder is now."""
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(fd, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{fd}")


def make_private(folder: str) -> None:
    """Makes the folder if need be, and any missing above it, for this user alone."""
    if folder and not os.path.isdir(folder):
        make_private(os.path.dirname(folder))
        os.makedirs(folder, 0o700, exist_ok=True)


def socket_address(path: str, short_name: str) -> str:
    """`path`, unless it is too long for a Unix socket."""
    if len(os.fsencode(path)) <= _MAX_SOCKET_PATH:
        return path
    short = f"/tmp/tailroom-{os.getuid()}"
    make_private(short)
    found = os.lstat(short)
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise TailroomError(f"{short} is not private; remove it, or use a shorter TAILROOM_HOME")
    return os.path.join(short, short_name)


@functools.cache
def temporary_folders() -> list[str]:
    """Those that agents' sandboxes let a command write. Claude Code's has its own for TMPDIR."""
    own, base = f"claude-{os.getuid()}", os.environ.get("CLAUDE_CODE_TMPDIR") or "/tmp"
    places = ["/tmp", f"{base}/{own}", "/tmp/claude", base, os.environ.get("TMPDIR") or "/tmp"]
    return list(dict.fromkeys(map(os.path.realpath, dict.fromkeys(places))))


def is_locked(path: str, opener: Callable[[str, int], int] | None = None) -> bool:
    try:
        with open(path, "rb", opener=opener) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def lock_byte(fd: int, byte: int) -> bool:
    """False if another process holds the byte. A file system without locks grants them all."""
    try:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def claim(fd: int) -> bool:
    """Marks the file as having a bridge. False if it has another."""
    if sys.platform != "linux":
        return lock_byte(fd, _BRIDGE_BYTE)
    import struct

    try:
        lock = struct.pack("hhqqi0q", fcntl.F_WRLCK, os.SEEK_SET, _BRIDGE_BYTE, 1, 0)
        fcntl.fcntl(fd, fcntl.F_OFD_SETLK, lock)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def unlock_byte(fd: int, byte: int) -> None:
    try:
        fcntl.lockf(fd, fcntl.LOCK_UN, 1, byte)
    except OSError:
        return  # It was never locked: see lock_byte.


def spawn_module(module: str, *args: str, log: str, env: dict[str, str] | None = None) -> int:
    """Starts `python -m module` apart from this terminal and its pipes. Returns the pid."""
    # Not posix_spawn: some builds of Python, such as conda-forge's, lack its `setsid`.
    import subprocess

    make_private(os.path.dirname(log))
    with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as output:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *args],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    # The caller may wait for the pid, so `subprocess` must neither reap it nor warn that it runs.
    child.returncode = 0
    return child.pid


def exit_status(child: int) -> int | None:
    """None while a process from `spawn_module` runs."""
    pid, status = os.waitpid(child, os.WNOHANG)
    return status if pid else None


def detach() -> None:
    """Lets go of the folder and the pipes of whoever started this process, who may wait on them."""
    os.chdir("/")
    os.closerange(3, 256)


def has_input() -> bool:
    """Whether bytes wait in a pipe or a file on stdin. It reads none."""
    import termios

    try:
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def machine_name() -> str:
    return os.uname().nodename.partition(".")[0]


def has_room(fd: int, size: int) -> bool:
    """Whether the file's disk can take so many more bytes, as far as it tells."""
    space = os.fstatvfs(fd)
    return not space.f_blocks or space.f_bfree * space.f_frsize >= size


def sync(fd: int) -> None:
    """Returns once the file's data is on the disk itself."""
    if sys.platform == "darwin":
        fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
    else:
        os.fdatasync(fd)


def boot_id() -> str:
    """Changes when the machine starts, and not when its clock is set."""
    if sys.platform == "darwin":
        import subprocess

        command = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
        return subprocess.check_output(command, text=True).strip()
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()


def raise_descriptor_limit() -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses more than 10,240.
    wanted = 10240 if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

"""Files, locks and processes: the calls that differ between platforms."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import sys
import time

from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

# Bytes far past the end of any chat. SMB enforces locks, so locking real bytes would block writers.
APPEND_BYTE = 1 << 62
_BRIDGE_BYTE = APPEND_BYTE + 1
# On Windows nobody can save over a file that is open.
CAN_HOLD_FILES = sys.platform != "win32"
# Windows does not tell whether a folder can be written, nor whose it is.
TELLS_SANDBOXES = sys.platform != "win32"
SERVICE_MANAGER = {"darwin": "launchd", "win32": "startup"}.get(sys.platform, "systemd")
# As `echo` does in cmd.
PIPES_IN_CODE_PAGES = sys.platform == "win32"
SCRIPT_SHELL = "powershell" if sys.platform == "win32" else "bash"
# After a command, to hide its failure. Windows PowerShell would refuse the whole line.
OR_SUCCEED = "" if sys.platform == "win32" else " || true"
_MAX_SOCKET_PATH = 100
# Seconds for the lock. Over SMB a busy writer can keep it from another for many. A bridge, which
# has other rooms to serve, waits less.
_APPEND_WAIT, _BRIEF_APPEND_WAIT = 60.0, 1.0
# As `creationflags`, for a program that must neither show a window nor change this one's console.
OWN_CONSOLE = 0x0800_0000 if sys.platform == "win32" else 0

if sys.platform == "win32":
    from tailroom.platform.windows import files, privacy, process

    _FILE_BYTE = APPEND_BYTE + 2
    # To read a file and later `append` to it.
    APPENDING = os.O_RDONLY
    open_file, rename, unlink = files.open_file, files.rename, files.unlink
    pread, pwrite, set_mode = files.pread, files.pwrite, privacy.set_mode

    def user_id() -> int:
        """What `os.stat` gives as every file's owner."""
        return 0

    def _lock(fd: int, shared: bool = False, wait: bool = False) -> None:
        files.lock(fd, _FILE_BYTE, shared, wait)

else:
    import fcntl

    APPENDING = os.O_RDWR | os.O_APPEND
    open_file, rename, unlink = os.open, os.replace, os.unlink
    pread, pwrite, set_mode, user_id = os.pread, os.pwrite, os.chmod, os.getuid

    def _lock(fd: int, shared: bool = False, wait: bool = False) -> None:
        fcntl.flock(
            fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        )


class Lock:
    """Holds a lock file for a `with` block. The kernel releases it if the holder dies."""

    def __init__(self, path: str, wait: bool = True, flags: int = os.O_RDWR | os.O_CREAT) -> None:
        make_private(os.path.dirname(path))
        self.fd = open_file(path, flags, 0o600)
        try:
            _lock(self.fd, wait=wait)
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
            _lock(fd, shared)
            return True
        if time.monotonic() > give_up:
            return False
        time.sleep(pause := min(pause * 1.5, 0.002))


def unlock(fd: int) -> None:
    if sys.platform == "win32":
        files.unlock(fd, _FILE_BYTE)
    else:
        fcntl.flock(fd, fcntl.LOCK_UN)


def restrict(fd: int, mode: int) -> None:
    """Takes away the permissions that `mode` lacks."""
    if sys.platform != "win32" and (found := os.fstat(fd).st_mode & 0o777) & ~mode:
        os.fchmod(fd, found & mode)


def is_private(path: str) -> bool:
    if sys.platform == "win32":
        return privacy.is_private(path)
    return not os.stat(path).st_mode & 0o077


def privacy_command(path: str) -> str:
    """What a user runs to make a file or folder private."""
    if sys.platform == "win32":
        rights = f"{os.getlogin()}:{'(OI)(CI)' * os.path.isdir(path)}F"
        return join(["icacls", path, "/inheritance:r", "/grant:r", rights])
    return f"chmod {700 if os.path.isdir(path) else 600} {quote(path)}"


def changed_at(found: os.stat_result) -> int:
    """In nanoseconds. No program can set it, except on Windows, whose `st_ctime` is a birth."""
    return found.st_mtime_ns if sys.platform == "win32" else found.st_ctime_ns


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
    if sys.platform == "win32":
        # NTFS counts each reuse in the number itself, and hands birth times on to new files.
        return [found.st_ino, 0]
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


def hold_folder(path: str) -> int | None:
    """A descriptor for `path_of`, where holding one is in nobody's way."""
    return os.open(path, os.O_RDONLY) if CAN_HOLD_FILES else None


def path_of(fd: int) -> str:
    """Where an open file or folder is now."""
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(fd, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    if sys.platform == "win32":
        return files.path_of(fd)
    return os.readlink(f"/proc/self/fd/{fd}")


def real_path(path: str) -> str:
    """With no links, and spelled as on the disk, which may ignore case."""
    path = os.path.realpath(path)
    if sys.platform == "darwin":
        from tailroom.platform import macos

        return macos.as_on_disk(path, path_of)
    return path


def make_private(folder: str) -> None:
    """Makes the folder if need be, and any missing above it, for this user alone."""
    if folder and not os.path.isdir(folder):
        # A drive that does not exist is its own parent.
        if (above := os.path.dirname(folder)) != folder:
            make_private(above)
        if sys.platform == "win32":
            with contextlib.suppress(FileExistsError):
                privacy.make_folder(folder)
        os.makedirs(folder, 0o700, exist_ok=True)


def socket_address(path: str, short_name: str) -> str:
    """`path`, unless it is too long for a Unix socket."""
    if sys.platform == "win32":
        return path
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
    own, base = f"claude-{user_id()}", os.environ.get("CLAUDE_CODE_TMPDIR") or "/tmp"
    places = ["/tmp", f"{base}/{own}", "/tmp/claude", base, os.environ.get("TMPDIR") or "/tmp"]
    return list(dict.fromkeys(map(os.path.realpath, dict.fromkeys(places))))


def is_locked(path: str, opener: Callable[[str, int], int] | None = None) -> bool:
    try:
        with open(path, "rb", opener=opener or open_file) as file:
            _lock(file.fileno(), shared=True)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def append(fd: int, data: bytes, wait: bool = True) -> int:
    """Appends in one write to a file opened for APPENDING. Returns the offset after the data.

    On Windows another program can hold the file against writers: that is a BlockingIOError.
    """
    if sys.platform == "win32":
        with files.writing(fd, wait) as writable:
            return _append(writable, data, wait)
    if sys.platform == "darwin":
        from tailroom.platform import macos

        with macos.opened_again(fd, path_of(fd)) as writable:
            return _append(writable, data, wait)
    return _append(fd, data, wait)


def _append(fd: int, data: bytes, wait: bool) -> int:
    # NFS and SMB only emulate O_APPEND. The lock keeps tailroom's own writers apart there.
    patience = _APPEND_WAIT if wait else _BRIEF_APPEND_WAIT
    wait_until(lambda: lock_byte(fd, APPEND_BYTE), patience, 0.001)
    try:
        # Linux's SMB client appends at the size that it last saw. This makes it ask the server.
        end = os.lseek(fd, 0, os.SEEK_END)
        if sys.platform == "linux" and _is_smb(os.fstat(fd).st_dev):
            return _write_at_true_end(fd, data, end)
        while data:
            data = data[os.write(fd, data) :]
        return os.lseek(fd, 0, os.SEEK_CUR)
    finally:
        unlock_byte(fd, APPEND_BYTE)


if sys.platform == "linux":

    @functools.cache
    def _is_smb(device: int) -> bool:
        number = f"{os.major(device)}:{os.minor(device)}".encode()
        with contextlib.suppress(OSError), open("/proc/self/mountinfo", "rb") as mounts:
            rows = (row for row in mounts if row.split()[2] == number)
            return any(row.partition(b" - ")[2].startswith((b"cifs ", b"smb3 ")) for row in rows)
        return False

    def _write_at_true_end(fd: int, data: bytes, end: int) -> int:
        """A late answer to another process's `stat` can set the client's idea of the size back."""
        while more := os.pread(fd, 1 << 16, end):
            end += len(more)
        flags = fcntl.fcntl(fd, fcntl.F_GETFL)
        fcntl.fcntl(fd, fcntl.F_SETFL, flags & ~os.O_APPEND)
        try:
            while data:
                written = os.pwrite(fd, data, end)
                data, end = data[written:], end + written
        finally:
            fcntl.fcntl(fd, fcntl.F_SETFL, flags)
        return end


def lock_byte(fd: int, byte: int) -> bool:
    """False if another process holds the byte. A file system without locks grants them all."""
    try:
        if sys.platform == "win32":
            files.lock(fd, byte)
        else:
            fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def claim(fd: int, held: contextlib.ExitStack) -> bool:
    """Marks the file as having a bridge, until it and `held` are closed. False if it has one."""
    if sys.platform == "win32":
        return files.claim(fd, held)
    if sys.platform == "darwin" or sys.platform == "linux":
        import struct

        # A lock of the open file's. That of `lockf` goes when any other descriptor is closed.
        try:
            if sys.platform == "darwin":
                lock = struct.pack("qqihh", _BRIDGE_BYTE, 1, 0, fcntl.F_WRLCK, os.SEEK_SET)
                fcntl.fcntl(fd, 90, lock)  # F_OFD_SETLK, which Python may not name there.
            else:
                lock = struct.pack("hhqqi0q", fcntl.F_WRLCK, os.SEEK_SET, _BRIDGE_BYTE, 1, 0)
                fcntl.fcntl(fd, fcntl.F_OFD_SETLK, lock)
        except OSError as error:
            return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True
    return lock_byte(fd, _BRIDGE_BYTE)


def unlock_byte(fd: int, byte: int) -> None:
    try:
        if sys.platform == "win32":
            files.unlock(fd, byte)
        else:
            fcntl.lockf(fd, fcntl.LOCK_UN, 1, byte)
    except OSError:
        return  # It was never locked: see lock_byte.


def spawn_module(module: str, *args: str, log: str, env: dict[str, str] | None = None) -> int:
    """Starts `python -m module` apart from this terminal and its pipes. Returns the pid."""
    # Not posix_spawn: some builds of Python, such as conda-forge's, lack its `setsid`.
    import subprocess

    make_private(os.path.dirname(log))
    command, env = [sys.executable, "-P", "-m", module, *args], {**os.environ, **(env or {})}
    with open(open_file(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as output:
        if sys.platform == "win32":
            return process.spawn(command, env | {"PYTHONIOENCODING": "utf-8"}, output.fileno())
        child = subprocess.Popen(
            command,
            env=env,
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
    if sys.platform == "win32":
        return process.exit_status(child)
    pid, status = os.waitpid(child, os.WNOHANG)
    return status if pid else None


def detach() -> None:
    """Lets go of the folder and the pipes of whoever started this process, who may wait on them."""
    os.chdir("/")
    if sys.platform != "win32":
        os.closerange(3, 256)


def prepare_output() -> None:
    """Any text can then be printed. In a pipe, Windows would use a code page that lacks most."""
    if sys.platform != "win32" and sys.stdout:
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    if sys.platform == "win32":
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # type: ignore[union-attr]


def quote(word: str) -> str:
    """As one argument of a command that is printed, for the shells of this system."""
    if sys.platform == "win32":
        from tailroom.platform.windows import words

        return words.quote(word)
    import shlex

    return shlex.quote(word)


def quote_path(path: str) -> str:
    """A full path, in quotes even if it needs none, so that it stands out in a sentence."""
    return quote(path) if sys.platform == "win32" else "'" + path.replace("'", "'\\''") + "'"


def quote_program(path: str) -> str:
    if sys.platform == "win32":
        from tailroom.platform.windows import words

        return words.program(files.without_spaces(path))
    return quote(path)


def join(command: Iterable[str]) -> str:
    program, *arguments = command
    return " ".join([quote_program(program), *map(quote, arguments)])


def split(line: str) -> list[str]:
    """The words of a line that was quoted as by `quote`. Raises ValueError if one is left open."""
    import shlex

    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape, words.quotes = "", '"'
    return list(words)


def file_name(name: str) -> str:
    """A name from a peer as the start of a file's. To Windows, `aux.md` is a device."""
    if sys.platform == "win32":
        from tailroom.platform.windows import words

        return words.file_name(name)
    return name


def name_of_file(entry: str) -> str:
    """What `file_name` was given, from the file's name with its endings."""
    return entry.partition(".")[0].removesuffix("+")


def has_input() -> bool:
    """Whether bytes wait in a pipe or a file on stdin. It reads none."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            is_waiting = files.has_input()
        else:
            import termios

            is_waiting = any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
        return is_waiting and not os.isatty(0)
    return False


def machine_name() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "windows").lower()
    return os.uname().nodename.partition(".")[0]


def has_room(fd: int, size: int) -> bool:
    """Whether the file's disk can take so many more bytes, as far as it tells."""
    if sys.platform == "win32":
        return files.has_room(fd, size)
    space = os.fstatvfs(fd)
    return not space.f_blocks or space.f_bfree * space.f_frsize >= size


def sync(fd: int) -> None:
    """Returns once the file's data is on the disk itself."""
    if sys.platform == "darwin":
        fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
    elif sys.platform == "win32":
        with files.writing(fd) as writable:
            os.fsync(writable)
    else:
        os.fdatasync(fd)


def boot_id() -> str:
    """Changes when the machine starts, and not when its clock is set."""
    if sys.platform == "win32":
        return process.boot_id()
    if sys.platform == "darwin":
        import subprocess

        command = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
        return subprocess.check_output(command, text=True).strip()
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()


def raise_descriptor_limit() -> None:
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses more than 10,240.
    wanted = 10240 if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

"""Opening, naming and syncing files."""

import contextlib
import os
import re
import sys

# On Windows nobody can save over a file that is open.
CAN_HOLD_FILES = sys.platform != "win32"
# Nor does it tell whether a folder can be written, or whose it is.
TELLS_SANDBOXES = sys.platform != "win32"
_DEVICE = r"(?i)^(con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[0-9¹²³])(?= *(?:\.|\Z))"

if sys.platform == "win32":
    from tailroom.platform.windows import files, privacy

    # To read a file and later append to it.
    APPENDING = os.O_RDONLY
    open_file, rename, unlink = files.open_file, files.rename, files.unlink
    pread, pwrite, set_mode = files.pread, files.pwrite, privacy.set_mode
else:
    import fcntl

    APPENDING = os.O_RDWR | os.O_APPEND
    open_file, rename, unlink = os.open, os.replace, os.unlink
    pread, pwrite, set_mode = os.pread, os.pwrite, os.chmod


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


def read(path: str) -> bytes:
    """Of a small file. `open` would ask twice for its size, which is slow under Wine."""
    fd = open_file(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(fd, 1 << 16), b""))
    finally:
        os.close(fd)


def restrict(fd: int, mode: int) -> None:
    """Takes away the permissions that `mode` lacks."""
    if sys.platform != "win32" and (found := os.fstat(fd).st_mode & 0o777) & ~mode:
        os.fchmod(fd, found & mode)


def is_private(path: str) -> bool:
    if sys.platform == "win32":
        return privacy.is_private(path)
    return not os.stat(path).st_mode & 0o077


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


def born_at(path: str) -> float:
    """In seconds, or 0 if that is not known. It is rounded like `st_mtime`, which may be equal."""
    born = sum(identity(path)[1:]) * (1 if sys.platform == "linux" else 1000)
    return born // 10**9 + born % 10**9 * 1e-9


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
    # Through `pythonapi` it would keep the interpreter's lock while a mount hangs.
    answer, statx = ctypes.create_string_buffer(256), getattr(ctypes.CDLL(None), "statx", None)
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


def file_name(name: str) -> str:
    """A name from a peer as the start of a file's. To Windows, `aux.md` is a device."""
    # No member's name and no room's has a `+`, so the new one is not taken.
    return re.sub(_DEVICE, r"\1+", name) if sys.platform == "win32" else name


def name_problem(path: str) -> str | None:
    """Why no file can be made there, as far as its name tells."""
    if sys.platform == "win32":
        if device := re.match(_DEVICE, name := os.path.basename(path)):
            return f"Windows keeps the name {device[1]} for a device"
        # After a colon comes the name of a hidden stream of another file.
        if found := re.search(r'[<>:"|?*]', name):
            return f"Windows allows no {found[0]} in a file's name"
    return None


def name_of_file(entry: str) -> str:
    """What `file_name` was given, from the file's name with its endings."""
    return entry.partition(".")[0].removesuffix("+")

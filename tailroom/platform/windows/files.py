"""Files that behave as on POSIX: binary, lockable, and in nobody's way while they are open."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import msvcrt
import os
import sys
import time
from ctypes import byref, c_uint32

from tailroom.platform.windows import api, privacy

assert sys.platform == "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    _T = TypeVar("_T")

_reopen = api.Function("ReOpenFile", "pnnn", "p")
_read = api.Function("ReadFile", "ppnpp")
_write = api.Function("WriteFile", "ppnpp")
_lock = api.Function("LockFileEx", "pnnnnp")
_unlock = api.Function("UnlockFileEx", "pnnnp")
_final_path = api.Function("GetFinalPathNameByHandleW", "ppnn")
_short_path = api.Function("GetShortPathNameW", "spn")
_free_space = api.Function("GetDiskFreeSpaceExW", "sppp")
_peek = api.Function("PeekNamedPipe", "ppnppp")
_create_mutex = api.Function("CreateMutexW", "pns", "p")

# All of GENERIC_WRITE but FILE_WRITE_DATA, so that the system puts each write at the end.
_APPEND_ONLY = 0x0012_0114
_READ_ATTRIBUTES, _TRAVERSE = 0x80, 0x20
_CREATE_NEW, _OPEN_ALWAYS, _ALREADY_EXISTS = 1, 4, 183
# In a reparse tag, it tells links and junctions from such things as OneDrive's placeholders.
_NAMES_ANOTHER = 0x2000_0000
# Seconds to wait for another program to let go of a file.
_PATIENCE = 5.0
# A file that is being deleted or replaced refuses to open as a forbidden one does.
_DELETION = 0.1


def _patiently(call: Callable[[], _T], held: float, denied: float) -> _T:
    """Raises BlockingIOError if another program still holds the file after `held` seconds."""
    began, pause = time.monotonic(), 0.001
    while True:
        try:
            return call()
        except PermissionError as error:
            is_held = error.winerror == api.SHARING_VIOLATION
            if time.monotonic() - began >= (held if is_held else denied):
                if is_held:
                    why = "another program holds it; close it there, and try again"
                    raise BlockingIOError(errno.EAGAIN, why, error.filename) from None
                raise
        time.sleep(pause := min(pause * 1.5, 0.02))


def open_file(path: str, flags: int, mode: int = 0o666, wait: bool = True) -> int:
    """Like `os.open`, but others can still rename and remove the file."""
    writing = _APPEND_ONLY if flags & os.O_APPEND else api.GENERIC_WRITE
    access = _READ_ATTRIBUTES | (0 if flags & os.O_WRONLY else api.GENERIC_READ)
    access |= writing if flags & (os.O_WRONLY | os.O_RDWR) else 0
    how, rights = api.OPEN_EXISTING, None
    if flags & os.O_CREAT:
        how = _CREATE_NEW if flags & os.O_EXCL else _OPEN_ALWAYS
        rights = None if mode & 0o077 else byref(privacy.attributes())

    def create() -> int:
        try:
            return api.create_file(path, access, api.SHARE_ALL, rights, how, 0, None, path=path)
        except PermissionError:
            if os.path.isdir(path):
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path) from None
            raise

    path = os.fspath(path)
    if "\0" in path:
        raise ValueError("embedded null byte")
    fd = msvcrt.open_osfhandle(_patiently(create, _PATIENCE * wait, _DELETION), os.O_NOINHERIT)
    if flags & os.O_TRUNC:
        os.ftruncate(fd, 0)
    return fd


def rename(source: str, target: str) -> None:
    """Windows replaces no file that is open, even if only to be read or scanned for viruses."""
    _patiently(lambda: os.replace(source, target), _PATIENCE, _PATIENCE)


def unlink(path: str) -> None:
    _patiently(lambda: os.unlink(path), _PATIENCE, _DELETION)


@contextlib.contextmanager
def writing(fd: int, wait: bool = True) -> Iterator[int]:
    """The same file, to append to. Be brief: meanwhile `echo >>` in cmd fails."""
    handle, access = msvcrt.get_osfhandle(fd), api.GENERIC_READ | _APPEND_ONLY
    try:
        again = _patiently(lambda: _reopen(handle, access, api.SHARE_ALL, 0), _PATIENCE * wait, 0)
    except OSError as error:
        error.filename = path_of(fd)
        raise
    writable = msvcrt.open_osfhandle(again, os.O_NOINHERIT)
    try:
        yield writable
    finally:
        os.close(writable)


def pread(fd: int, size: int, offset: int, /) -> bytes:
    """Unlike on POSIX, it moves the file's position."""
    data, count, at = ctypes.create_string_buffer(size), c_uint32(), api.Overlapped(offset=offset)
    is_read = _read.unchecked(msvcrt.get_osfhandle(fd), data, size, byref(count), byref(at))
    if not is_read and (code := ctypes.get_last_error()) != api.END_OF_FILE:
        raise api.error(code)
    return ctypes.string_at(data, count.value)


def pwrite(fd: int, data: bytes, offset: int, /) -> int:
    count, at = c_uint32(), api.Overlapped(offset=offset)
    _write(msvcrt.get_osfhandle(fd), data, len(data), byref(count), byref(at))
    return count.value


def lock(fd: int, byte: int, shared: bool = False, wait: bool = False) -> None:
    """Raises BlockingIOError if another handle holds the byte."""
    flags, at = (0 if shared else 2) | (0 if wait else 1), api.Overlapped(offset=byte)
    if not _lock.unchecked(msvcrt.get_osfhandle(fd), flags, 0, 1, 0, byref(at)):
        if (code := ctypes.get_last_error()) == api.LOCK_VIOLATION:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        raise api.error(code)


def unlock(fd: int, byte: int) -> None:
    _unlock.unchecked(msvcrt.get_osfhandle(fd), 0, 1, 0, byref(api.Overlapped(offset=byte)))


def claim(fd: int, held: contextlib.ExitStack) -> bool:
    """By a name that the whole machine sees, since a lock would end when the file is closed."""
    found = os.fstat(fd)
    name = f"Global\\tailroom-bridge-{found.st_dev}-{found.st_ino}"
    mutex = _create_mutex.unchecked(None, False, name)
    is_taken = ctypes.get_last_error() in (_ALREADY_EXISTS, api.ACCESS_DENIED)
    if mutex:
        held.callback(api.close, mutex)
    return not is_taken


def has_input() -> bool:
    waiting = c_uint32()
    if _peek.unchecked(msvcrt.get_osfhandle(0), None, 0, None, byref(waiting), None):
        return bool(waiting.value)
    return os.fstat(0).st_size > os.lseek(0, 0, os.SEEK_CUR)


def path_of(fd: int) -> str:
    return _path_of_handle(msvcrt.get_osfhandle(fd))


def _path_of_handle(handle: int) -> str:
    text = ctypes.create_unicode_buffer(1 << 15)
    _final_path(handle, text, len(text), 0)
    return str(text.value).replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\")


def without_spaces(program: str) -> str:
    """By its folder's short name, if the drive keeps one. Unless a command starts with a quote,
    pip's `.exe` takes all after the first space for arguments.
    """
    folder, name = os.path.split(program)
    short = ctypes.create_unicode_buffer(1 << 15)
    if " " in folder and _short_path.unchecked(folder, short, len(short)):
        return os.path.join(short.value, name)
    return program


def has_room(fd: int, size: int) -> bool:
    free = ctypes.c_uint64(size)
    with contextlib.suppress(OSError):
        _free_space(os.path.join(os.path.dirname(path_of(fd)), ""), byref(free), None, None)
    return free.value >= size


@contextlib.contextmanager
def without_links(path: str) -> Iterator[str]:
    """Refuses a path with a link or a junction in it. Meanwhile its folder cannot be renamed."""
    path = os.path.abspath(path)
    above, how = os.path.dirname(path), (api.OPEN_EXISTING, api.BACKUP_SEMANTICS)
    folder = api.create_file(above, _TRAVERSE, api.SHARE_READ_WRITE, None, *how, None, path=path)
    try:
        # A short name or a mapped drive is spelled otherwise too, and is no link.
        is_plain = os.path.normcase(_path_of_handle(folder)) == os.path.normcase(above)
        while not is_plain and not _is_link(above):
            above, below = os.path.dirname(above), above
            is_plain = above == below
        if not is_plain:
            raise _link_refusal(path)
        yield path
    finally:
        api.close(folder)


def open_unlinked(path: str, flags: int, mode: int, wait: bool) -> int:
    with without_links(path) as place:
        if _is_link(place):
            raise _link_refusal(path)
        return open_file(place, flags, mode, wait)


def _link_refusal(path: str) -> OSError:
    return OSError(errno.ELOOP, "it leads through a link now, which is not followed", path)


def _is_link(path: str) -> bool:
    try:
        return bool(os.lstat(path).st_reparse_tag & _NAMES_ANOTHER)
    except OSError:
        return False

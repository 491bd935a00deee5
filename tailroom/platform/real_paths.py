"""Files in folders that others can write, such as a chat's. No link in a path is followed.

Whoever can put a link there must not get this process to read or write elsewhere. A check before
the call would not do, since the link can be made in between.
"""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys

if sys.platform == "win32":
    from tailroom.platform.windows import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


@contextlib.contextmanager
def _place(path: str) -> Iterator[tuple[int | None, str]]:
    """The file's folder, held open, and its name there. Windows has only whole paths."""
    if sys.platform == "win32":
        with files.without_links(path) as place:
            yield None, place
        return
    above, name = os.path.split(os.path.abspath(path))
    if sys.platform == "darwin":
        flags, steps = os.O_RDONLY | os.O_NOFOLLOW_ANY, [above]
    else:
        flags, steps = os.O_PATH | os.O_NOFOLLOW, [*filter(None, above.split(os.sep))]
    folder = os.open(os.sep, flags)
    try:
        for step in steps:
            folder, parent = os.open(step, flags | os.O_DIRECTORY, dir_fd=folder), folder
            os.close(parent)
        yield folder, name
    except OSError as error:
        is_link = error.errno in (errno.ELOOP, errno.ENOTDIR) and os.path.realpath(path) != path
        why = "it leads through a link now, which is not followed" if is_link else error.strerror
        raise OSError(error.errno, why, path) from None
    finally:
        os.close(folder)


def open_file(path: str, flags: int, mode: int = 0o666, wait: bool = True) -> int:
    """Like `os.open`, but it does not wait on a named pipe. It can be the `opener` of `open`.

    On Windows another program can hold the file against readers: that is a BlockingIOError.
    """
    if sys.platform == "win32":
        return files.open_unlinked(path, flags, mode, wait)
    with _place(path) as (folder, name):
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode, dir_fd=folder)


def open_regular(path: str, flags: int, mode: int = 0o666) -> int:
    return _if_regular(open_file(path, flags, mode), path)


def open_linked(path: str, flags: int) -> int:
    """To read a regular file that may be a link."""
    if sys.platform == "win32":
        return _if_regular(files.open_file(path, flags), path)
    return _if_regular(os.open(path, flags | os.O_NONBLOCK), path)


def _if_regular(fd: int, path: str) -> int:
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return fd


def replace(path: str, data: bytes, mode: int = 0o600, durable: bool = False) -> None:
    with _place(path) as (folder, name):
        draft = f"{name}.{os.urandom(4).hex()}.tmp"
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        if sys.platform == "win32":
            fd = files.open_file(draft, flags, mode)
        else:
            fd = os.open(draft, flags, mode, dir_fd=folder)
        try:
            with open(fd, "wb") as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(fd)
            if sys.platform == "win32":
                files.rename(draft, name)
            else:
                os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError), _place(path) as (folder, name):
        if sys.platform == "win32":
            files.unlink(name)
        else:
            os.unlink(name, dir_fd=folder)


def make_folder(path: str, mode: int) -> None:
    """With that very mode, if the file system has modes."""
    with _place(path) as (folder, name):
        os.mkdir(name, dir_fd=folder)
    if sys.platform == "win32":
        return
    with contextlib.suppress(OSError), contextlib.ExitStack() as held:
        held.callback(os.close, made := open_file(path, os.O_RDONLY | os.O_DIRECTORY))
        os.fchmod(made, mode)


def link(to: str, path: str) -> None:
    with _place(path) as (folder, name):
        os.symlink(to, name, dir_fd=folder)

"""With this folder in PYTHONPATH, `tailroom.platform` takes Linux for macOS, in every process.

So it uses watchfiles, psutil, truststore and macOS's calls. Those that Linux lacks are imitated
here from XNU's headers and sources. Other modules see Linux as it is.
"""

import builtins
import errno
import fcntl
import os
import struct
import sys
from importlib.machinery import PathFinder

O_EVTONLY, O_NOFOLLOW_ANY = 1 << 28, 1 << 29
F_GETPATH, F_FULLFSYNC, F_OFD_SETLK = 50, 51, 90


class Altered:
    """A module or an object, with some attributes replaced. None takes one away."""

    def __init__(self, original, **changes):
        self._original, self._changes = original, changes

    def __getattr__(self, name):
        if name not in self._changes:
            return getattr(self._original, name)
        if self._changes[name] is None:
            raise AttributeError(f"macOS has no {name}")
        return self._changes[name]


def in_any_case(path):
    above, name = os.path.split(path)
    if os.path.lexists(path) or not name:
        return path
    above = in_any_case(above)
    alike = (each for each in os.listdir(above) if each.casefold() == name.casefold())
    return os.path.join(above, next(alike, name))


def open_file(path, flags, *args, **options):
    if flags & O_NOFOLLOW_ANY and os.path.realpath(path) != path:
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
    if flags & O_EVTONLY:
        path, flags = in_any_case(path), os.O_PATH
    return os.open(path, flags & ~O_NOFOLLOW_ANY, *args, **options)


def stat(path):
    """With the birth time, which Linux tells only through `statx`."""
    import ctypes

    found, answer = os.stat(path), ctypes.create_string_buffer(256)
    ctypes.CDLL(None).statx(-100, os.fsencode(path), 0, 0x800, answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, 80)
    return Altered(found, st_birthtime=seconds + nanoseconds / 1e9)


def control(fd, command, argument=0):
    if command == F_GETPATH:
        path = os.readlink(b"/proc/self/fd/%d" % fd).removesuffix(b" (deleted)")
        return path.ljust(len(argument), b"\0")
    if command == F_FULLFSYNC:
        return os.fsync(fd)
    assert command == F_OFD_SETLK, command
    start, length, pid, kind, whence = struct.unpack("qqihh", argument)
    lock = struct.pack("hhqqi0q", kind, whence, start, length, pid)
    return fcntl.fcntl(fd, fcntl.F_OFD_SETLK, lock)


def with_local_options(socket):
    def getsockopt(self, level, option, *size):
        if self.family != socket.AF_UNIX or level != 0:
            return original(self, level, option, *size)
        import select

        closed = select.poll()
        closed.register(self, select.POLLHUP)
        if closed.poll(0):
            raise OSError(errno.ENOTCONN, os.strerror(errno.ENOTCONN))
        pid, uid, _ = struct.unpack(
            "iII", original(self, socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        )
        return {1: struct.pack("II68x", 0, uid), 2: pid}[option]

    original = socket.SocketType.getsockopt
    socket.socket.getsockopt = getsockopt
    return Altered(socket, SO_PEERCRED=None)


def with_sysctl(subprocess):
    def check_output(command, **options):
        if command == ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]:
            command = ["/bin/cat", "/proc/sys/kernel/random/boot_id"]
        return subprocess.check_output(command, **options)

    return Altered(subprocess, check_output=check_output)


CHANGES = {
    "sys": lambda _: Altered(sys, platform="darwin"),
    "os": lambda _: Altered(
        os,
        open=open_file,
        stat=stat,
        O_EVTONLY=O_EVTONLY,
        O_NOFOLLOW_ANY=O_NOFOLLOW_ANY,
        O_PATH=None,
        fdatasync=None,
    ),
    "fcntl": lambda _: Altered(
        fcntl, fcntl=control, F_GETPATH=F_GETPATH, F_FULLFSYNC=F_FULLFSYNC, F_OFD_SETLK=None
    ),
    "socket": with_local_options,
    "subprocess": with_sysctl,
}


def import_altered(name, *args):
    module = builtins.__import__(name, *args)
    return CHANGES[name](module) if name in CHANGES else module


class Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if not name.startswith("tailroom.platform.") or not (
            spec := PathFinder.find_spec(name, path)
        ):
            return None

        def exec_module(module):
            module.__builtins__ = vars(builtins) | {"__import__": import_altered}
            run(module)

        run, spec.loader.exec_module = spec.loader.exec_module, exec_module
        return spec


sys.meta_path.insert(0, Finder)

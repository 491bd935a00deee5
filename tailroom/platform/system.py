"""What a process finds around it: the machine, the user, their folders, and its own streams."""

import contextlib
import functools
import os
import sys

from tailroom.errors import TailroomError
from tailroom.platform import disk

SERVICE_MANAGER = {"darwin": "launchd", "win32": "startup"}.get(sys.platform, "systemd")
# As `echo` does in cmd.
PIPES_IN_CODE_PAGES = sys.platform == "win32"
_MAX_SOCKET_PATH = 100

if sys.platform == "win32":
    from tailroom.platform.windows import files
else:
    import fcntl


def user_id() -> int:
    """On Windows, what `os.stat` gives as every file's owner."""
    if sys.platform == "win32":
        return 0
    return os.getuid()


def machine_name() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "windows").lower()
    return os.uname().nodename.partition(".")[0]


def boot_id() -> str:
    """Changes when the machine starts, and not when its clock is set."""
    if sys.platform == "win32":
        from tailroom.platform.windows import process

        return process.boot_id()
    if sys.platform == "darwin":
        import subprocess

        command = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
        return subprocess.check_output(command, text=True).strip()
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()


@functools.cache
def temporary_folders() -> list[str]:
    """Those that agents' sandboxes let a command write. Claude Code's has its own for TMPDIR."""
    own, base = f"claude-{user_id()}", os.environ.get("CLAUDE_CODE_TMPDIR") or "/tmp"
    places = ["/tmp", f"{base}/{own}", "/tmp/claude", base, os.environ.get("TMPDIR") or "/tmp"]
    return list(dict.fromkeys(map(os.path.realpath, dict.fromkeys(places))))


def socket_address(path: str, short_name: str) -> str:
    """`path`, unless it is too long for a Unix socket."""
    if sys.platform == "win32":
        return path
    if len(os.fsencode(path)) <= _MAX_SOCKET_PATH:
        return path
    short = f"/tmp/tailroom-{os.getuid()}"
    disk.make_private(short)
    found = os.lstat(short)
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise TailroomError(f"{short} is not private; remove it, or use a shorter TAILROOM_HOME")
    return os.path.join(short, short_name)


def prepare_output() -> None:
    """Any text can then be printed. In a pipe, Windows would use a code page that lacks most."""
    if sys.platform != "win32" and sys.stdout:
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    if sys.platform == "win32":
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # type: ignore[union-attr]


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

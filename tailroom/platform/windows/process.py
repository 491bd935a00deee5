"""Processes, without psutil, whose import would take longer than a whole hook."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import byref, c_size_t, c_uint32, c_uint64

from tailroom.platform.windows import api

assert sys.platform == "win32"

_open = api.Function("OpenProcess", "nnn", "p").unchecked
_exit_code = api.Function("GetExitCodeProcess", "pp")
_times = api.Function("GetProcessTimes", "ppppp")
_image = api.Function("QueryFullProcessImageNameW", "pnpp").unchecked
_ask = api.Function("NtQueryInformationProcess", "pnpnp", library="ntdll").unchecked

_QUERY, _STILL_ACTIVE = 0x1000, 259
_NEW_GROUP, _NO_WINDOW, _LEAVE_JOB = 0x200, 0x0800_0000, 0x0100_0000
# With a console of its own, which is not shown, it outlives the terminal and gets no Ctrl-C.
APART = _NEW_GROUP | _NO_WINDOW
_children: dict[int, int] = {}


def describe(pid: int) -> tuple[str, int, float] | None:
    """A live process's program, parent and start time."""
    if not (handle := _open(_QUERY, False, pid)):
        return ("", 0, 0) if ctypes.get_last_error() == api.ACCESS_DENIED else None
    try:
        if _status(handle) is not None:
            return None
        basics, started, unused = (c_size_t * 6)(), c_uint64(), byref(c_uint64())
        _ask(handle, 0, basics, ctypes.sizeof(basics), None)
        _times(handle, byref(started), unused, unused, unused)
        program = ctypes.create_unicode_buffer(1 << 15)
        _image(handle, 0, program, byref(c_uint32(len(program))))
        return program.value, basics[5], started.value
    finally:
        api.close(handle)


def starter() -> int:
    """The parent, past the `.exe` files by which pip and a virtual environment start Python."""
    script = sys.argv[0].removesuffix(".exe") + ".exe"
    launchers = [sys.executable] * (sys.prefix != sys.base_prefix) + [script]
    pid = (describe(os.getpid()) or ("", 0))[1]
    for launcher in launchers:
        found = describe(pid)
        if found and os.path.basename(found[0]).lower() == os.path.basename(launcher).lower():
            pid = found[1]
    return pid


def spawn(command: list[str], env: dict[str, str], output: int) -> int:
    import subprocess

    def start(flags: int) -> int:
        streams = subprocess.DEVNULL, output, output
        child = subprocess.Popen(command, -1, None, *streams, env=env, creationflags=flags)
        _children[child.pid], child.returncode = _open(_QUERY, False, child.pid), 0
        return child.pid

    try:
        # An agent's shell or an SSH session ends all that is in its job, if it lets nothing leave.
        return start(APART | _LEAVE_JOB)
    except PermissionError:
        return start(APART)


def exit_status(child: int) -> int | None:
    return _status(_children[child])


def _status(handle: int) -> int | None:
    code = c_uint32()
    _exit_code(handle, byref(code))
    return None if code.value == _STILL_ACTIVE else code.value


def boot_id() -> str:
    """Kept in a part of the registry that is only in memory, so it ends at a sign-out too."""
    import winreg

    volatile, made = 1, ctypes.c_void_p()
    # `winreg` cannot make such a key.
    create = api.Function("RegCreateKeyExW", "psnpnnppp", library="advapi32").unchecked
    user, name = winreg.HKEY_CURRENT_USER, r"Software\tailroom-boot"
    if code := create(
        user, name, 0, None, volatile, winreg.KEY_ALL_ACCESS, None, byref(made), None
    ):
        raise api.error(code)
    winreg.CloseKey(made.value or 0)
    if not winreg.QueryValue(user, name):
        winreg.SetValue(user, name, winreg.REG_SZ, os.urandom(16).hex())
    return winreg.QueryValue(user, name)

"""The Win32 functions that Python does not wrap, or wraps without what is needed here."""

from __future__ import annotations

import ctypes
import sys
from ctypes import c_uint32, c_void_p, c_wchar_p

assert sys.platform == "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ACCESS_DENIED, SHARING_VIOLATION, LOCK_VIOLATION, END_OF_FILE = 5, 32, 33, 38
GENERIC_READ, GENERIC_WRITE = 0x8000_0000, 0x4000_0000
SHARE_READ_WRITE, SHARE_ALL = 3, 7
OPEN_EXISTING = 3
# Without it, a folder cannot be opened.
BACKUP_SEMANTICS = 0x0200_0000

_KINDS: dict[str, type[ctypes._SimpleCData[Any]]] = {"p": c_void_p, "n": c_uint32, "s": c_wchar_p}
_FAILURES = (None, 0, c_void_p(-1).value)
_LIBRARIES = {
    name: ctypes.WinDLL(name, use_last_error=True) for name in ("kernel32", "advapi32", "ntdll")
}


class Overlapped(ctypes.Structure):
    _fields_ = (
        ("status", c_void_p),
        ("count", c_void_p),
        ("offset", ctypes.c_uint64),
        ("event", c_void_p),
    )


class Function:
    """`takes` and `gives` have a letter for each value: a pointer, a number or a string."""

    def __init__(self, name: str, takes: str, gives: str = "n", library: str = "kernel32") -> None:
        self.unchecked = _LIBRARIES[library][name]
        self.unchecked.argtypes = [_KINDS[each] for each in takes]
        self.unchecked.restype = _KINDS[gives]

    def __call__(self, *args: object, path: str | None = None) -> int:
        result: int = self.unchecked(*args)
        if result in _FAILURES:
            raise error(ctypes.get_last_error(), path)
        return result


def error(code: int, path: str | None = None) -> OSError:
    return OSError(0, ctypes.FormatError(code).strip().rstrip("."), path, code)


close = Function("CloseHandle", "p")
create_file = Function("CreateFileW", "snnpnnp", "p")

"""Access lists, which do on Windows what the modes 0600 and 0700 do elsewhere."""

import ctypes
import functools
import re
import sys
from ctypes import byref, c_uint32, c_void_p, c_wchar_p

from tailroom.platform.windows import api

assert sys.platform == "win32"

_open_token = api.Function("OpenProcessToken", "pnp", library="advapi32")
_ask_token = api.Function("GetTokenInformation", "pnpnp", library="advapi32")
_name_user = api.Function("ConvertSidToStringSidW", "pp", library="advapi32")
_parse = api.Function(
    "ConvertStringSecurityDescriptorToSecurityDescriptorW", "snpp", library="advapi32"
)
_spell = api.Function(
    "ConvertSecurityDescriptorToStringSecurityDescriptorW", "pnnpp", library="advapi32"
)
_get = api.Function("GetFileSecurityW", "snpnp", library="advapi32")
_set = api.Function("SetFileSecurityW", "snp", library="advapi32")
_create_folder = api.Function("CreateDirectoryW", "sp")
_free = api.Function("LocalFree", "p", "p").unchecked

_THIS_PROCESS, _TOKEN_QUERY, _TOKEN_USER, _DACL = -1, 8, 1, 4
# The system, administrators and the owner, who are to Windows what root is elsewhere.
_TRUSTED = {"SY", "BA", "OW", "CO"}


class _Attributes(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("descriptor", c_void_p), ("is_inherited", c_uint32))


@functools.cache
def attributes() -> _Attributes:
    """For a new file, folder or pipe that only this user can open."""
    token, user, name = c_void_p(), (c_void_p * 32)(), c_wchar_p()
    _open_token(_THIS_PROCESS, _TOKEN_QUERY, byref(token))
    _ask_token(token, _TOKEN_USER, user, ctypes.sizeof(user), byref(c_uint32()))
    api.close(token)
    _name_user(user[0], byref(name))
    descriptor = c_void_p()
    _parse(f"D:P(A;OICI;FA;;;{name.value})(A;OICI;FA;;;SY)", 1, byref(descriptor), None)
    return _Attributes(ctypes.sizeof(_Attributes), descriptor, False)


def make_folder(path: str) -> None:
    _create_folder(path, byref(attributes()), path=path)


def set_mode(path: str, mode: int) -> None:
    """Only privacy is kept. A read-only file could be neither replaced nor removed."""
    if not mode & 0o077:
        _set(path, _DACL, attributes().descriptor, path=path)


def is_private(path: str) -> bool:
    descriptor = ctypes.create_string_buffer(1 << 16)
    _get(path, _DACL, descriptor, len(descriptor), byref(c_uint32()), path=path)
    allowed = _allowed(descriptor)
    # A file system without access lists, such as FAT, names nobody and admits everybody.
    return bool(allowed) and allowed <= _TRUSTED | _allowed(attributes().descriptor)


def _allowed(descriptor: object) -> set[str]:
    text = c_wchar_p()
    _spell(descriptor, 1, _DACL, byref(text), None)
    found = set(re.findall(r"\(A;[^)]*;([^;)]+)\)", text.value or ""))
    _free(text)
    return found

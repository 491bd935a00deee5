"""Returning freed memory to the system."""

import os
import sys


def restart_with_malloc() -> None:
    """Python's own allocator keeps a whole MiB for one small object, and so most of any peak.

    Only the environment chooses another, so this replaces the process, which keeps its id.
    """
    if sys.platform == "linux" and "PYTHONMALLOC" not in os.environ:
        arguments = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, arguments, os.environ | {"PYTHONMALLOC": "malloc"})


def give_back() -> None:
    """glibc keeps what is freed in the middle of its heap until it is asked."""
    import ctypes

    if sys.platform == "win32":
        return
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)

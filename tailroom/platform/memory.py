"""Returning freed memory to the system."""

import ctypes


def give_back() -> None:
    """glibc keeps what is freed in the middle of its heap until it is asked. Others do not."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)

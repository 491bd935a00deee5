"""Secrets, which stay off the command line."""

import os

from tailroom.errors import TailroomError


def secret(name: str) -> str:
    """The variable `name`, or else the content of the file that `name`_FILE names."""
    path = os.environ.get(f"{name}_FILE")
    if os.environ.get(name) or not path:
        return os.environ.get(name, "").strip()
    with open(path, errors="replace") as file:
        return file.read().strip()


def required(name: str, by: str) -> str:
    if found := secret(name):
        return found
    raise TailroomError(f"{by} needs a secret; set {name}, or {name}_FILE to a file", "usage")

"""Brings one position up to date, for the background process. It takes a chat and a name."""

import contextlib
import sys

from tailroom.errors import TailroomError
from tailroom.join.attention.position import Position

if __name__ == "__main__":
    with contextlib.suppress(TailroomError, OSError):
        Position(sys.argv[1], sys.argv[2]).look()

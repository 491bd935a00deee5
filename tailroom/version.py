"""Which tailroom this is, and what it can talk to."""

import os

from tailroom.errors import TailroomError

# As in pyproject.toml. Reading the installed metadata would take longer than a whole hook may.
RELEASE = (0, 1, 0)
# Of the frames on a link and the records in a shared folder. Only equal versions can talk.
PROTOCOL = 2


def build() -> tuple[int, ...]:
    """Greater for newer code. Of two builds of one release, the one installed later is newer."""
    return (*RELEASE, PROTOCOL, os.stat(__file__).st_mtime_ns)


def mismatch(ours: int, theirs: int, other: str = "the relay's machine") -> TailroomError:
    """Tells the user of protocol `ours` which side must upgrade."""
    return TailroomError(
        f"this machine speaks version {ours} of tailroom's protocol, and {other} version {theirs}; "
        f"upgrade tailroom on {'this machine' if ours < theirs else other}. Nothing is lost "
        "meanwhile",
        "upgrade",
    )

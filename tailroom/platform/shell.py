"""Running a command line that the user wrote."""

import contextlib
import os
import signal
import subprocess
import tempfile


def start(command: str, folder: str, stdin: bytes) -> subprocess.Popen[bytes]:
    """It can outlive this process, and need not read its input. Its output is dropped."""
    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        return subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=folder,
            stdin=given,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def end(pid: int) -> None:
    """Ends a command from `start`, with all that it has started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)

"""Running a command line that the user wrote."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile


def start(command: str, folder: str, stdin: bytes) -> subprocess.Popen[bytes]:
    """It can outlive this process, and need not read its input. Its output is dropped."""
    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        apart = 0
        if sys.platform == "win32":
            from tailroom.platform.windows import process

            apart = process.APART
        return subprocess.Popen(
            command,
            shell=True,
            creationflags=apart,
            cwd=folder,
            stdin=given,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def end(pid: int) -> None:
    """Ends a command from `start`, with all that it has started."""
    if sys.platform == "win32":
        import psutil

        with contextlib.suppress(psutil.Error):
            for each in [shell := psutil.Process(pid), *shell.children(recursive=True)]:
                with contextlib.suppress(psutil.Error):
                    each.kill()
        return
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)

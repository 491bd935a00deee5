"""Starting a process in the background, and what such a process does first."""

import os
import subprocess
import sys

from tailroom.platform import disk

# As `creationflags`, for a program that must neither show a window nor change this one's console.
OWN_CONSOLE = 0x0800_0000 if sys.platform == "win32" else 0

if sys.platform == "win32":
    from tailroom.platform.windows import process


def spawn_module(module: str, *args: str, log: str, env: dict[str, str] | None = None) -> int:
    """Starts `python -m module` apart from this terminal and its pipes. Returns the pid."""
    disk.make_private(os.path.dirname(log))
    command, env = [sys.executable, "-P", "-m", module, *args], {**os.environ, **(env or {})}
    with open(disk.open_file(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as output:
        if sys.platform == "win32":
            return process.spawn(command, env | {"PYTHONIOENCODING": "utf-8"}, output.fileno())
        # Not posix_spawn: some builds of Python, such as conda-forge's, lack its `setsid`.
        child = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    # The caller may wait for the pid, so `subprocess` must neither reap it nor warn that it runs.
    child.returncode = 0
    return child.pid


def exit_status(child: int) -> int | None:
    """None while a process from `spawn_module` runs."""
    if sys.platform == "win32":
        return process.exit_status(child)
    pid, status = os.waitpid(child, os.WNOHANG)
    return status if pid else None


def detach() -> None:
    """Lets go of the folder and the pipes of whoever started this process, who may wait on them."""
    os.chdir("/")
    if sys.platform != "win32":
        os.closerange(3, 256)


def raise_descriptor_limit() -> None:
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses more than 10,240.
    wanted = 10240 if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

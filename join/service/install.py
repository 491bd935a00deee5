"""Installing and removing this home's service."""

import os
import subprocess

from xxhash import xxh32_hexdigest

from tailroom.control import client as control
from tailroom.errors import TailroomError, explain
from tailroom.join.service import managers
from tailroom.join.service.managers import Service
from tailroom.platform import disk, installation, locks, quoting, spawning, system
from tailroom.state import home, paths


def describe(program: str) -> Service:
    """The service that runs `program`, the `tailroom` command, for this home."""
    user_folder, name = os.path.expanduser("~"), "tailroom"
    if home.root() != os.path.join(user_folder, ".tailroom"):
        name += f"-{xxh32_hexdigest(os.fsencode(home.root()))}"
    # With this shell's PATH, it finds the same git, tmux and notifier.
    environment = {"TAILROOM_HOME": home.root(), "PATH": os.environ.get("PATH", os.defpath)}
    command = [installation.program(os.path.abspath(program)), "up", "--foreground"]
    job = managers.Job(name, command, environment, paths.log())
    if system.SERVICE_MANAGER == "startup":
        roaming = os.environ.get("APPDATA") or os.path.join(user_folder, "AppData", "Roaming")
        return managers.startup(job, roaming)
    if system.SERVICE_MANAGER == "launchd":
        return managers.launchd(job, user_folder, system.user_id())
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.join(user_folder, ".config")
    return managers.systemd(job, config)


def install(service: Service) -> str | None:
    """Returns once the service answers, with what keeps it from starting at boot, if anything."""
    home.make(home.root())
    os.makedirs(os.path.dirname(service.file), exist_ok=True)
    was_installed = os.path.exists(service.file)
    home.replace_file(service.file, service.text, 0o644)
    if failure := _run(service.enable):
        raise TailroomError(
            f"wrote {service.file}, but {failure}. Run this again from a login session, or, "
            f"without {service.manager}, have your init system run `tailroom up --foreground`",
            "no_service_manager",
        )
    if was_installed and service.manager == "launchd":
        _run(service.stop)  # It refuses to load a job twice, and fails here if it has none.
    control.stop()
    if (failure := _run(service.start)) or not locks.wait_until(control.answers, 30):
        control.start()
        raise TailroomError(
            f"the service did not start: {failure or 'it does not answer'}. The rooms are up, but "
            f"not across a reboot; see {paths.log()}",
            "not_running",
        )
    return _run(service.linger)


def uninstall(service: Service) -> bool:
    """Whether it was installed. Rooms that were up stay up, as they would be without it."""
    if not os.path.exists(service.file):
        return False
    was_up = control.is_running()
    # A manager that refuses is not running it, and without the file it never will.
    _run(service.stop)
    disk.unlink(service.file)
    if was_up:
        control.stop()
        control.start()
    return True


def _run(commands: list[list[str]]) -> str | None:
    """Runs each in turn, and returns the first failure."""
    for command in commands:
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                creationflags=spawning.OWN_CONSOLE,
            )
        except OSError as error:
            return f"`{quoting.join(command)}` cannot be run ({explain(error)})"
        if done.returncode:
            return f"`{quoting.join(command)}` failed ({' '.join(done.stderr.split())})"
    return None

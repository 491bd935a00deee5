"""Becoming a home's background process, in place of an older one if need be."""

import contextlib
import os

from tailroom import version
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.platform import locks, network, processes
from tailroom.platform.locks import wait_until
from tailroom.state import home, paths

# Seconds for an older process to answer, to stop, or to be started again by a service manager.
_PATIENCE = 10.0


def claim_home(held: contextlib.ExitStack, is_spawned: bool) -> bool:
    """Adds the home's locks to `held`. False if a process that is no older serves the home.

    A process that a command spawned gives way to a service manager's, and to `tailroom down`.
    """
    folder, build = home.root(), version.build()
    # One at a time, or a second would slip in while the first waits for a service manager.
    turn = locks.try_lock(paths.takeover_lock()) if is_spawned else contextlib.nullcontext()
    if not turn:
        return False
    with turn:
        may_be_restarted = is_spawned
        while not (lock := locks.try_lock(paths.process_lock(folder))):
            if control.is_current() or not _end_older_process(may_be_restarted):
                return False
            may_be_restarted = False
        held.enter_context(lock)
        if is_spawned and os.path.exists(paths.down_marker()):
            return False
        note = {"pid": os.getpid(), "network": network.identity(), "cut_off": network.is_cut_off()}
        home.save(paths.process_note(), note)
        home.replace_file(paths.build(), " ".join(map(str, build)).encode())
        held.enter_context(locks.Lock(paths.build()))
    return True


def _end_older_process(may_be_restarted: bool) -> bool:
    """False if the process that holds the home is not older, or cannot be reached."""
    if not wait_until(lambda: control.is_current() or _is_gone() or control.answers(), _PATIENCE):
        return False
    with contextlib.suppress(TailroomError):  # It has stopped by itself meanwhile.
        pid = control.ping()
        if control.is_current():
            return False
        # In another namespace, the id would be some other process's.
        command = processes.command_line(pid)
        is_ours = any("tailroom" in word for word in command)
        # A service manager restarts only a process that failed. A kill loses no line.
        if is_ours and may_be_restarted and "--foreground" in command:
            processes.kill(pid)
            wait_until(_is_gone, _PATIENCE)
            wait_until(control.is_running, _PATIENCE)
        elif control.ask_to_stop() and not wait_until(_is_gone, _PATIENCE) and is_ours:
            processes.kill(pid)
    return not control.is_current()


def _is_gone() -> bool:
    return not control.is_running()

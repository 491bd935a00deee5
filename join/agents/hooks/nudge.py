"""Waking an idle runtime from outside it, with one fixed sentence and never a peer's text."""

import os
import subprocess
import time

import psutil

from tailroom.errors import TailroomError, explain
from tailroom.join.agents.hooks import sessions
from tailroom.join.agents.hooks.hooks import Hook, terminal
from tailroom.join.agents.hooks.quote import NUDGE
from tailroom.platform import locks, processes

# Some runtimes take an Enter that closely follows typing for part of a paste.
_BEFORE_ENTER = 0.3
_ECHO_SECONDS = 5


def nudge(hook: Hook, runtime_pid: int) -> None:
    failures = []
    for route in dict.fromkeys(filter(None, (hook.idle_route(), terminal()))):
        try:
            if route == hook.runtime.idle_route:
                _run(*hook.runtime.nudge_command(hook.session_id, NUDGE))
            else:
                _check_is_shown(hook, runtime_pid)
                _type(route, runtime_pid)
            return
        except (TailroomError, OSError, subprocess.TimeoutExpired, psutil.Error) as error:
            failures.append(f"{route}: {explain(error)}")
    raise TailroomError("; ".join(failures), "push_failed")


def _check_is_shown(hook: Hook, runtime_pid: int) -> None:
    """Keys go to the session that the terminal shows, where an Enter could answer a dialog."""
    last = sessions.LastHook.load(hook.runtime, runtime_pid)
    if not last or last.session_id == hook.session_id:
        return
    if sessions.find(last.session_id, hook.runtime, runtime_pid).key != hook.session.key:
        raise TailroomError("the terminal has gone on to another session; resume it or join again")


def _type(route: str, runtime_pid: int) -> None:
    # A program that was only started from a terminal inherits its variables too.
    own = processes.terminal(runtime_pid)
    pane = os.environ.get("TMUX_PANE", "")
    if not own or (route == "tmux" and own != _run("tmux", "display", "-pt", pane, "#{pane_tty}")):
        raise TailroomError("the runtime is not running in that terminal")
    send = _send_to_tmux if route == "tmux" else _send_to_kitty
    before = _times_shown(route)
    send(NUDGE)
    # The pause must count from when the runtime read the text, and a busy one reads late.
    locks.wait_until(lambda: _times_shown(route) > before, _ECHO_SECONDS, 0.05)
    time.sleep(_BEFORE_ENTER)
    send("\r")


def _send_to_tmux(keys: str) -> None:
    # Unlike send-keys, a paste gets past copy mode.
    buffer = ("-b", f"tailroom-{os.getpid()}")
    paste = ("paste-buffer", *buffer, "-d", "-t", os.environ["TMUX_PANE"])
    _run("tmux", "load-buffer", *buffer, "-", ";", *paste, keys=keys)


def _send_to_kitty(keys: str) -> None:
    _kitty("send-text", "--stdin", keys=keys)


def _kitty(*args: str, keys: str = "") -> str:
    return _run("kitty", "@", *args, "--match", f"id:{os.environ['KITTY_WINDOW_ID']}", keys=keys)


def _times_shown(route: str) -> int:
    """How often the screen holds the nudge's last word, which wrapping leaves whole."""
    if route == "tmux":
        screen = _run("tmux", "capture-pane", "-pJt", os.environ["TMUX_PANE"])
    else:
        screen = _kitty("get-text")
    return screen.count(NUDGE.split()[-1])


def _run(*command: str, keys: str = "") -> str:
    done = subprocess.run(command, input=keys, capture_output=True, errors="replace", timeout=30)
    if done.returncode:
        raise TailroomError(done.stderr.strip()[-300:] or f"exit code {done.returncode}")
    return done.stdout.strip()

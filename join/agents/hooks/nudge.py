"""Nudging a runtime from outside. No peer's text goes this way: only the fixed nudge does."""

import os
import subprocess
import time

import psutil

from tailroom.errors import TailroomError, explain
from tailroom.join.agents.hooks.hooks import Hook, terminal
from tailroom.join.agents.hooks.quote import NUDGE

# Some runtimes take an Enter that closely follows typing for part of a paste.
_BEFORE_ENTER = 0.3


def nudge(hook: Hook, runtime_pid: int) -> None:
    failures = []
    for route in dict.fromkeys(filter(None, (hook.idle_route(), terminal()))):
        try:
            if route == "codex queue":
                _run("codex", "queue", f"--thread={hook.identity}", "--message", NUDGE)
            else:
                _type(route, runtime_pid)
            return
        except (TailroomError, OSError, subprocess.TimeoutExpired, psutil.Error) as error:
            failures.append(f"{route}: {explain(error)}")
    raise TailroomError("; ".join(failures), "push_failed")


def _type(route: str, runtime_pid: int) -> None:
    # A program that was only started from a terminal inherits its variables too.
    own = psutil.Process(runtime_pid).terminal()
    pane = os.environ.get("TMUX_PANE", "")
    if not own or (route == "tmux" and own != _run("tmux", "display", "-pt", pane, "#{pane_tty}")):
        raise TailroomError("the runtime is not running in that terminal")
    for keys, pause in ((NUDGE, _BEFORE_ENTER), ("\r", 0)):
        if route == "tmux":
            # Unlike send-keys, a paste gets past copy mode.
            buffer = ("-b", f"tailroom-{os.getpid()}")
            paste = ("paste-buffer", *buffer, "-d", "-t", pane)
            _run("tmux", "load-buffer", *buffer, "-", ";", *paste, keys=keys)
        else:
            window = f"id:{os.environ['KITTY_WINDOW_ID']}"
            _run("kitty", "@", "send-text", "--match", window, "--stdin", keys=keys)
        time.sleep(pause)


def _run(*command: str, keys: str = "") -> str:
    done = subprocess.run(command, input=keys, capture_output=True, text=True, timeout=30)
    if done.returncode:
        raise TailroomError(done.stderr.strip()[-300:] or f"exit code {done.returncode}")
    return done.stdout.strip()

"""Real tailroom processes, each machine with a home of its own. Benchmarks use these too."""

import contextlib
import functools
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil

from tailroom.control import client as control
from tailroom.platform import disk

BIN = Path(os.environ.get("TAILROOM_BIN") or Path(sys.executable).parent)
_UNWANTED = (
    "BIRDCHAT_",
    "ENVOAK_",
    "SMALLTOAK_",
    "TAILROOM_",
    "TREEBIRD_",
    "TMUX",
    "COLUMNS",
    "LINES",
    "KITTY_",
    "CLAUDE",
    "CODEX_",
    "PI_",
    "GEMINI_",
    "COPILOT_",
    "XDG_CONFIG_HOME",
)


# Loading the system's root certificates is a sixth of a background process's start.
NO_ROOTS = {"SSL_CERT_FILE": os.devnull}


def until(condition, what="", timeout=60.0):
    """Waits for a true value and returns it. The timeout only ends a failing test.

    What the condition looks up, such as a room in `status`, may be missing meanwhile.
    """
    give_up = time.monotonic() + timeout
    while True:
        try:
            if value := condition():
                return value
        except (LookupError, StopIteration, TypeError, FileNotFoundError):
            if time.monotonic() > give_up:
                raise
        else:
            assert time.monotonic() < give_up, f"timed out: {what() if callable(what) else what}"
        time.sleep(0.02)


def append(path, text):
    with open(path, "ab", buffering=0) as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def content(path):
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        return b""


def arrives(path, text):
    data = text if isinstance(text, bytes) else text.encode()
    until(lambda: data in content(path), lambda: f"{data[:200]} in {content(path)[-1000:]}")


def replace(path, text):
    """Saves as editors and sync tools do: by renaming a new file over the old."""
    draft = Path(f"{path}.draft")
    draft.write_bytes(text if isinstance(text, bytes) else text.encode())
    disk.rename(str(draft), str(path))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_gone(pid):
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


def _is_waiting(pid):
    """Whether it, or a process that it started, is a corrwait that has begun to wait."""
    with contextlib.suppress(psutil.Error):
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            if any(file.path.endswith(".listening") for file in process.open_files()):
                # Only Linux tells a sleeping process from a running one.
                return not psutil.LINUX or process.status() == psutil.STATUS_SLEEPING
    return False


class Home:
    """One machine. `prefix` goes before every command, as `ip netns exec NAME` would.

    `bin` is the folder of the commands that it runs, if they are not this environment's.
    """

    def __init__(self, folder, prefix=(), bin=None, **env):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        self.prefix = list(prefix)
        self.bin = bin or BIN
        inherited = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(_UNWANTED) and not key.lower().endswith("_proxy")
        }
        self.env = inherited | {
            "HOME": str(self.folder),
            "USERPROFILE": str(self.folder),
            "TAILROOM_HOME": str(self.home),
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            **env,
        }
        self._children = []
        self._first_env = None if prefix or bin or env.keys() - NO_ROOTS.keys() else dict(self.env)

    def upgrade(self):
        """Today's code runs from now on. As with pip, a process that is running stays as it is."""
        self.env["PATH"] = self.env["PATH"].replace(str(self.bin), str(BIN), 1)
        self.bin = BIN

    def popen(self, *args, program="tailroom", env=None, **options):
        """Starts a command. It is ended with the home."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if options.get("text", True) and not options.get("encoding"):
            options["encoding"] = "utf-8"
        child = subprocess.Popen(
            [*self.prefix, str(self.bin / program), *map(str, args)],
            cwd=self.folder,
            env=self.env | (env or {}),
            **{"text": True, **pipes, **options},
        )
        if isinstance(child.stdin, io.TextIOWrapper):
            # Windows would write CRLF.
            child.stdin.reconfigure(newline="\n")
        self._children.append(child)
        return child

    def run(self, *args, check=True, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        child = self.popen(*args, **options)
        out, err = child.communicate(input, timeout=170)
        self._children.remove(child)
        assert "Traceback" not in err, err
        assert not check or child.returncode == 0, f"{args}: {out}{err}"
        return subprocess.CompletedProcess(args, child.returncode, out, err)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def fails(self, *args, **options):
        """Runs a command that must fail, and returns its error."""
        done = self.run(*args, check=False, **options)
        assert done.returncode != 0, done.stdout
        return done.stderr

    def corrwait(self, *args, **options):
        """The printed JSON, with the exit code as `code`."""
        done = self.run(*args, program="corrwait", check=False, **options)
        return json.loads(done.stdout) | {"code": done.returncode}

    def start_waiting(self, file, name, *args):
        """Starts corrwait and returns once it blocks. Call the result for its JSON."""
        marks = functools.partial(self.home.glob, "files/*/readers/*.listening")
        before = {*marks()}
        child = self.popen(file, "--as", name, "--timeout", 120, *args, program="corrwait")

        def is_waiting():
            # Windows does not tell reliably which files a process has open.
            return {*marks()} - before if psutil.WINDOWS else _is_waiting(child.pid)

        until(lambda: child.poll() is not None or is_waiting(), "corrwait to block")

        def result():
            return json.loads(child.communicate(timeout=130)[0]) | {"code": child.returncode}

        result.process = child
        return result

    def host(self, name="chat.md", *args):
        """Hosts a file on loopback, and returns its path."""
        return Path(self.json("host", self.folder / name, "--listen", "127.0.0.1:0", *args)["file"])

    def invite(self, room, name, *args):
        return self.json("invite", room, name, *args)["invite"]

    def join(self, invite, *args):
        return Path(self.json("join", invite, *args)["file"])

    def status(self, file):
        return next(room for room in self.json("status")["rooms"] if room["file"] == str(file))

    def settled(self, file):
        """Waits until the room is connected and the relay has all of this side's lines."""
        until(
            lambda: (room := self.status(file))["connected"] and room["pending"] == 0,
            lambda: self.status(file),
        )

    @property
    def pid(self):
        return self.json("status")["pid"]

    @contextlib.contextmanager
    def frozen(self):
        """The background process then finds all that was done meanwhile in one look."""
        os.kill(pid := self.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def kill(self):
        """`kill -9` of the background process."""
        pid = self.pid
        psutil.Process(pid).kill()
        until(lambda: is_gone(pid), "the process to die")

    @property
    def log(self):
        return content(self.home / "tailroom.log").decode()

    def close(self):
        for child in self._children:
            child.kill()
            child.wait()
        if not (self.home / "process.lock").exists():
            return
        if self.prefix or self.env != self._first_env:
            self.run("down")
        else:
            # All that `down` does, without another process.
            with mock.patch.dict(os.environ, TAILROOM_HOME=str(self.home)):
                control.stop()


class Machines:
    """Makes homes in a folder, and ends all their processes at the end of a `with` block."""

    def __init__(self, folder, env=NO_ROOTS):
        self.folder = Path(folder)
        self.homes = []
        self._env = env

    def __call__(self, name, **options):
        self.homes.append(Home(self.folder / name, **self._env | options))
        return self.homes[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.ExitStack() as stack:
            for home in self.homes:
                stack.callback(home.close)

    def pair(self, *invite_args, **options):
        return Pair(self, *invite_args, **options)


class Pair:
    """`a` hosts `file_a`, and bob on `b` mirrors it in `file_b`."""

    def __init__(self, machines, *invite_args, **options):
        self.a, self.b = machines("a", **options), machines("b", **options)
        self.file_a = self.a.host()
        self.file_b = self.b.join(self.a.invite("chat", "bob", *invite_args))
        self._rounds = 0

    def flush(self):
        """A line each way. Whatever was on its way before it has arrived once this returns."""
        self._rounds += 1
        append(self.file_b, f"[00:00 bob] flush {self._rounds}\n")
        arrives(self.file_a, f"[00:00 bob] flush {self._rounds}\n")
        append(self.file_a, f"[00:00 human] flush {self._rounds}\n")
        arrives(self.file_b, f"[00:00 human] flush {self._rounds}\n")


def said(path):
    """A file's lines, without those that `Pair.flush` wrote."""
    lines = content(path).decode(errors="replace").split("\n")[:-1]
    return [line for line in lines if "] flush " not in line]

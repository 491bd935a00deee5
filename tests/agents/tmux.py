"""A tmux server of one's own, with one pane."""

import shlex
import subprocess
import tempfile
import time

from tests.support.peers import program


class Tmux:
    def __init__(self, command, env, cwd):
        # A socket's path must be short.
        self._folder = tempfile.TemporaryDirectory()
        self._env = env
        words = shlex.join(map(str, command))
        self("new-session", "-d", "-x", 160, "-y", 60, "-c", cwd, f"exec {words}")

    def __call__(self, *args):
        server = ["-S", f"{self._folder.name}/socket", "-f", "/dev/null"]
        command = [program("tmux"), *server, *map(str, args)]
        return subprocess.run(command, env=self._env, capture_output=True, text=True).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("kill-server")
        self._folder.cleanup()

    @property
    def screen(self):
        return self("capture-pane", "-p", "-J")

    def type(self, text):
        self("send-keys", "-l", text)
        time.sleep(0.5)
        self("send-keys", "Enter")

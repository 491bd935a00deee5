"""A command in a real terminal: a tmux server of its own. The benchmarks use this too."""

import os
import shlex
import subprocess
import tempfile

from tests.support.homes import BIN, until
from tests.support.peers import program


class Screen:
    def __init__(self, home, *args, size=(100, 40), env=None):
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-")
        self._env = home.env | {"LANG": "C.UTF-8", "COLORTERM": "truecolor"} | (env or {})
        self._env.pop("NO_COLOR", None)
        command = shlex.join([str(BIN / "tailroom"), *map(str, args)])
        shell = f'{command}; echo "exit code $?"; read -r _'
        shape = ["-x", size[0], "-y", size[1], "-c", home.folder]
        self.tmux("new-session", "-d", *shape, "sh", "-c", shell)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        text = self.text
        self.tmux("kill-server")
        self._folder.cleanup()
        assert "Traceback" not in text, text

    def tmux(self, *args, input=None):
        command = [program("tmux"), "-u", "-f", os.devnull, "-S", f"{self._folder.name}/socket"]
        options = {"env": self._env, "input": input, "capture_output": True, "text": True}
        return subprocess.run([*command, *map(str, args)], check=True, **options).stdout

    @property
    def text(self):
        return self.tmux("capture-pane", "-p", "-J")

    @property
    def styled(self):
        return self.tmux("capture-pane", "-p", "-e", "-N")

    def shows(self, *wanted):
        """Waits for all of the texts to be on screen at once, and returns the screen."""

        def found():
            text = self.text
            assert "Traceback" not in text, text
            return all(each in text for each in wanted) and text

        return until(found, lambda: f"{wanted} in\n{self.text}")

    def lacks(self, unwanted):
        until(lambda: unwanted not in self.text, lambda: f"no {unwanted} in\n{self.text}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def send(self, text):
        self.type(f"{text}\r")

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p")

    def click(self, text):
        rows = self.shows(text).split("\n")
        y = max(number for number, row in enumerate(rows) if text in row)
        place = f"{rows[y].index(text) + 2};{y + 1}"
        self.type(f"\x1b[<0;{place}M\x1b[<0;{place}m")

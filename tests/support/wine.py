"""Windows machines: tailroom's wheel in Windows CPython, under Wine. Benchmarks use these too."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

from tests.core.test_packaging import copy_source
from tests.support import wheels
from tests.support.homes import Home, Machines, until
from tests.support.networks import Namespace
from tests.support.peers import TOOLS

_UNPACKED = (TOOLS / "wine").resolve()
_PROGRAMS = _UNPACKED / "system/usr/lib/wine"
_PYTHON = _UNPACKED / "python/python.exe"
# As pip does it, so that a command runs below the same two launchers as a user's.
_MAKE_COMMANDS = """
import sys
from pip._vendor.distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sys.argv[1])
maker.executable, maker.variants = sys.argv[1] + r"\\python.exe", {""}
maker.make_multiple(["tailroom = tailroom.cli.main:main", "corrwait = tailroom.cli.corrwait:main"])
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def linux_path(path):
    return Path(path.removeprefix("Z:").replace("\\", "/"))


class Wine:
    """One Windows, with only loopback. Its processes end with the `with` block."""

    def __init__(self, folder):
        assert _PYTHON.exists(), "Wine is not unpacked; `make test-all` does that"
        self.folder, self.network = Path(folder), Namespace()
        self.scripts = self.folder / "venv/Scripts"
        self.prefix = [*self.network.prefix, str(_PROGRAMS / "wine64")]
        self.env = {
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.folder / "prefix"),
            "WINESERVER": str(_PROGRAMS / "wineserver64"),
            "WINELOADER": str(_PROGRAMS / "wine64"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
            "WINEPATH": ";".join(map(windows_path, [self.scripts, _PYTHON.parent / "Library/bin"])),
        }

    def __enter__(self):
        with contextlib.ExitStack() as held:
            held.enter_context(self.network)
            (self.folder / "prefix").mkdir(parents=True)
            held.callback(shutil.rmtree, self.folder / "prefix")
            # The server opens all sockets. Started by a command, it would keep that one's pipes.
            self._quietly(self.env["WINESERVER"], "--persistent")
            held.callback(self._quietly, self.env["WINESERVER"], "--wait")
            held.callback(self._quietly, self.env["WINESERVER"], "--kill")
            self._quietly(self.env["WINELOADER"], "wineboot")
            self._install()
            self._held = held.pop_all()
        return self

    def __exit__(self, *_):
        self._held.close()

    def _quietly(self, *command):
        with open(self.folder / "wine.log", "ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            env = {"HOME": str(self.folder), "PATH": os.environ["PATH"], **self.env}
            command = [*self.network.prefix, *map(str, command)]
            subprocess.run(command, cwd=self.folder, env=env, check=True, timeout=170, **streams)

    def _install(self):
        python, venv = [self.env["WINELOADER"], _PYTHON], self.scripts.parent
        self._quietly(*python, "-m", "venv", "--without-pip", windows_path(venv))
        self._quietly(*python, "-c", _MAKE_COMMANDS, windows_path(self.scripts))
        packages, libraries = venv / "Lib/site-packages", windows_path(_UNPACKED / "libraries")
        zipfile.ZipFile(wheels.build(copy_source(self.folder / "source"))).extractall(packages)
        (packages / "libraries.pth").write_text(f"import site; site.addsitedir({libraries!r})")
        # pip would have compiled them. On a busy machine the first start would time out.
        warm_up = "import tailroom.bridge.main, tailroom.relay.server"
        self._quietly(self.env["WINELOADER"], self.scripts / "python.exe", "-c", warm_up)


class WindowsHome(Home):
    """Paths that it is given and gives are those of Linux."""

    def __init__(self, folder, wine, **env):
        super().__init__(folder, wine.prefix, wine.scripts, **wine.env, **env)
        self.env["TAILROOM_HOME"] = windows_path(self.home)
        self._runs = itertools.count()

    def popen(self, *args, program="tailroom", **options):
        words = [windows_path(each) if isinstance(each, Path) else each for each in args]
        # Wine's consoles keep the output of whoever started them open, so a pipe would never end.
        outputs = [self.folder / f"{next(self._runs)}.{each}" for each in ("out", "err")]
        with open(outputs[0], "wb") as out, open(outputs[1], "wb") as err:
            options = {"stdin": subprocess.PIPE, "stdout": out, "stderr": err, **options}
            child = super().popen(*words, program=f"{program}.exe", **options)
        finish, child.output = child.communicate, outputs[0]

        def communicate(input=None, timeout=None):
            finish(input, timeout)
            return [each.read_text(errors="replace") for each in outputs]

        child.communicate = communicate
        return child

    def python(self, code, *args, **options):
        return self.run("-c", code, *args, program="python", **options).stdout

    def cmd(self, line, **options):
        """Runs a line as it stands, which Wine would otherwise quote as an argument."""
        code = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1], shell=True))"
        return self.run("-c", code, line, program="python", **options)

    def host(self, *args):
        return linux_path(str(super().host(*args)))

    def join(self, *args):
        return linux_path(str(super().join(*args)))

    def status(self, file):
        return super().status(windows_path(file))

    def start_waiting(self, file, name, *args):
        child = self.popen(file, "--as", name, "--timeout", 120, *args, program="corrwait")
        until(lambda: child.poll() is not None or any(self.home.glob("**/*.listening")), "corrwait")
        return lambda: json.loads(child.communicate(timeout=130)[0]) | {"code": child.returncode}

    def kill(self):
        self.python(f"import psutil; (it := psutil.Process({self.pid})).kill(); it.wait()")


class MixedMachines(Machines):
    """Linux and Windows machines on Wine's loopback."""

    def __init__(self, folder, wine):
        super().__init__(folder, env={})
        self._wine = wine

    def linux(self, name):
        return self(name, prefix=self._wine.network.prefix)

    def windows(self, name, **env):
        self.homes.append(WindowsHome(self.folder / name, self._wine, **env))
        return self.homes[-1]

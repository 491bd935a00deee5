"""A real PostgreSQL on loopback. It refuses to run as root, so root starts it as nobody."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil

from tests.support.homes import content, free_port, until
from tests.support.peers import accepts, program, running

PASSWORD = "pass-that-no-log-may-show"


def tool(name):
    return Path(program("initdb")).resolve().with_name(name)


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.port = free_port()
        self._numbers = itertools.count()
        self._as_owner = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            self._as_owner |= {"user": "nobody", "extra_groups": []}
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = ["-U", "tailroom", "--pwfile", "password", "-A", "password", "--no-sync"]
        subprocess.run(
            [tool("initdb"), *options, "--no-locale", "data"],
            check=True,
            capture_output=True,
            **self._as_owner,
        )

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with open(self.folder / "log", "ab") as log:
            self._server = subprocess.Popen(
                [tool("postgres"), *options], stderr=log, **self._as_owner
            )
        ready = [tool("pg_isready"), "-q", "-d", self.url("postgres")]
        until(lambda: subprocess.run(ready).returncode == 0, lambda: content(self.folder / "log"))

    def crash(self):
        """Stops it with no checkpoint and no goodbye, so that the next start must recover."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    @contextlib.contextmanager
    def frozen(self):
        """Its connections stay open and get no answer, as when a network drops packets."""
        server = psutil.Process(self._server.pid)
        server.suspend()
        processes = [server, *server.children()]
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in processes:
                process.resume()

    @contextlib.contextmanager
    def pooled(self, url, mode):
        """Yields the URL through a PgBouncer that has its defaults but for the mode."""
        port, config = free_port(), self.folder / "pgbouncer.ini"
        (self.folder / "users").write_text(f'"tailroom" "{PASSWORD}"\n')
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n[pgbouncer]\npool_mode = {mode}\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_file = users\n"
        )
        with running(program("pgbouncer"), config, **self._as_owner):
            until(lambda: accepts(port), "PgBouncer")
            yield url.replace(f":{self.port}/", f":{port}/")

    def url(self, name):
        return f"postgresql://tailroom:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def sql(self, url, statement):
        command = [tool("psql"), "-XAtq", "-d", url, "-c", statement]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


@contextlib.contextmanager
def cluster():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="tailroom-pg-") as folder:
        made = Cluster(folder)
        made.start()
        try:
            yield made
        finally:
            made.crash()

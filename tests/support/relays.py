"""A standalone relay as a process, and a client for the HTTP API."""

import contextlib
import http.client
import json
import os
import socket
import ssl
import tempfile
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import psutil

from tailroom.control import client as control
from tailroom.state import room_record
from tests.support.homes import content, until


class RelayProcess:
    """`tailroom relay` in a home, which ends it. It keeps its port when it is started again."""

    def __init__(self, home, *args, listen="127.0.0.1:0", env=None):
        self.home, self.data = home, home.folder / "data"
        self._args, self._listen, self._env = args, listen, env
        self.start()

    def start(self):
        command = ["relay", "--listen", self._listen, "--data", self.data, "--json", *self._args]
        with open(self.home.folder / "relay.log", "a") as log:
            self.process = self.home.popen(*command, env=self._env, stderr=log)
        line = self.process.stdout.readline()
        assert line, self.log
        self.announced = json.loads(line)
        self.url, self.key = self.announced["url"], self.announced["key"]
        if self._listen.endswith(":0"):
            self._listen = f"127.0.0.1:{urlsplit(self.url).port}"

    def stop(self):
        if psutil.WINDOWS:  # There `terminate` kills too.
            self.kill()
        else:
            self.process.terminate()
            assert self.process.wait() == 0, self.log
        assert "Traceback" not in self.log, self.log

    def kill(self):
        # On Windows the relay runs below two launchers, and dies just after them.
        is_launcher = psutil.WINDOWS and self.process.poll() is None
        below = psutil.Process(self.process.pid).children(recursive=True) if is_launcher else []
        self.process.kill()
        self.process.wait()
        psutil.wait_procs(below)

    @property
    def log(self):
        return content(self.home.folder / "relay.log").decode()

    def admin(self, *args):
        return self.home.json("admin", *args, "--data", self.data)

    def move_to(self, database, api):
        """By a backup, to an empty folder and that database. Gives what `backup` printed."""
        folder = Path(tempfile.mkdtemp(dir=self.home.folder))
        saved = self.admin("backup", folder / "backup")
        self.stop()
        self.data, self.home.env["TAILROOM_DATABASE"] = folder / "data", database
        self.admin("restore", folder / "backup")
        self.start()
        until(lambda: api.call("GET", "/v1/rooms")[0] == 200)
        return saved

    def host(self, home, name="chat.md", *args, key=None):
        home.json("host", home.folder / name, "--relay", key or self.key, *args)
        return home.folder / name


class Api:
    def __init__(self, url, token=None):
        self.url, self.token = url, token

    @classmethod
    def invited(cls, home, room, name, *args):
        made = home.json("invite", room, name, "--token", *args)
        return cls(made["url"], made["token"])

    def connect(self):
        parts = urlsplit(self.url)
        if parts.scheme == "https":
            unchecked = ssl._create_unverified_context()
            return http.client.HTTPSConnection(parts.netloc, timeout=60, context=unchecked)
        connection = http.client.HTTPConnection(parts.netloc or "localhost", timeout=60)
        if parts.scheme == "unix":
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(parts.path)
        return connection

    @contextlib.contextmanager
    def open(self, method, path, body=None, headers=None):
        """Yields the response once its headers have come."""
        credential = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, data, credential | (headers or {}))
            yield connection.getresponse()

    def call(self, method, path, body=None):
        with self.open(method, path, body) as response:
            return response.status, json.loads(response.read())

    def get(self, path):
        status, answer = self.call("GET", path)
        assert status == 200, answer
        return answer

    def post(self, room, text, **fields):
        status, answer = self.call("POST", f"/v1/rooms/{room}/messages", {"text": text, **fields})
        assert status in (200, 201), answer
        return answer

    def refused(self, method, path, body=None):
        """The status and code of an error, which must name its cause and a remedy."""
        status, answer = self.call(method, path, body)
        assert answer["error"] and answer["remedy"], answer
        return status, answer["code"]

    def messages(self, room, after=0, limit=1000):
        found, has_more = [], True
        while has_more:
            page = self.get(f"/v1/rooms/{room}/messages?after={after}&limit={limit}")
            found += page["messages"]
            after, has_more = page["next_after"], page["has_more"]
        return found

    def texts(self, room):
        return [message["text"] for message in self.messages(room)]

    @contextlib.contextmanager
    def events(self, path, last_id=None):
        """Yields an iterator of events, as dicts of their fields."""
        with self.open(
            "GET", path, headers={"Last-Event-ID": last_id} if last_id else {}
        ) as stream:
            assert stream.status == 200, stream.read()
            yield _events(stream)


def _events(stream):
    event = {}
    for line in stream:
        field, _, value = line.decode().rstrip("\n").partition(": ")
        if field in ("id", "event", "data"):
            event[field] = json.loads(value) if field == "data" else value
        elif not field and event:
            yield event
            event = {}


def relay_call(home, file, call):
    """Makes a call on the relay through the home's background process."""
    with mock.patch.dict(os.environ, TAILROOM_HOME=str(home.home)):
        return control.ask_relay(call, room_record.load(str(file)))

"""A command replaces a background process that is older than itself, and no other."""

import json
import threading
import tomllib

import pytest

from tailroom import version
from tests.support.homes import append, arrives, content, is_gone, until
from tests.support.wheels import ROOT

COMMANDS = {
    "status": lambda home, chat: home.run("status"),
    "invite": lambda home, chat: home.invite(chat, "bob"),
    "say": lambda home, chat: home.run("say", chat, "hello", "--as", "human"),
    "corrwait": lambda home, chat: home.corrwait(chat, "--as", "human", "--timeout", 0.1),
    "hook": lambda home, chat: home.run(
        "hook", "prompt", "--room", chat, "--as", "human", input=json.dumps({"session_id": "s"})
    ),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_any_command_replaces_the_first_release(machines, released, command):
    home = machines("a", bin=released)
    chat, old = home.host(), home.pid
    home.upgrade()
    COMMANDS[command](home, chat)
    until(lambda: is_gone(old) and content(home.home / "process.build"), "the takeover")
    guest = machines("b")
    append(chat, "[10:00 human] after\n")
    arrives(guest.join(home.invite(chat, "cat")), "after")


def test_only_a_newer_command_replaces_a_process(local):
    chat, pid = local.host(), local.pid
    stamp = local.home / "process.build"
    *release, installed = map(int, stamp.read_text().split())
    for newer in ([*release, installed + 1], [release[0] + 1, 0, 0, 0, 0]):
        stamp.write_text(" ".join(map(str, newer)))
        for run in COMMANDS.values():
            run(local, chat)
        assert local.pid == pid
    stamp.write_text(" ".join(map(str, [*release, installed - 1])))
    assert local.pid not in (pid, None) and is_gone(pid)


class Manager:
    """Runs `up --foreground` again after each failure, as the unit files ask."""

    def __init__(self, home):
        self.home, self.started = home, []
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()
        until(lambda: home.pid, "the service")

    def _run(self):
        while not self.started or self.started[-1].wait():
            self.started.append(self.home.popen("up", "--foreground"))


def test_a_service_stays_with_its_manager(machines, released):
    home = machines("a", bin=released)
    manager, chat = Manager(home), home.host()
    home.upgrade()
    for _ in range(3):
        COMMANDS["say"](home, chat)
    home.settled(chat)
    assert len(manager.started) == 2 and home.pid == manager.started[1].pid
    home.run("down")
    manager.thread.join()


def test_a_service_that_starts_the_old_installation_again_is_stopped(machines, released):
    manager, home = Manager(machines("a", bin=released)), machines("a")
    pid = home.json("up")["pid"]
    manager.thread.join()
    assert len(manager.started) == 2 and home.pid == pid


def test_the_release_is_that_of_the_package():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert ".".join(map(str, version.RELEASE)) == declared

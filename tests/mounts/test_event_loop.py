"""A chat on a FUSE mount, which may hang at any instant, and the background process's loop."""

import contextlib
import json
import os
import shutil
import signal
import sys
import urllib.error
import urllib.request

import pytest

from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.state import sandbox
from tests.support.homes import append, arrives, content, until
from tests.support.peers import program, running


@contextlib.contextmanager
def fuse_mount(folder):
    """Yields the mount, and the process that serves it."""
    served, mounted = folder / "served", folder / "mounted"
    for each in (served, mounted):
        each.mkdir()
    command = [program("rclone"), "mount", served, mounted, "--config", os.devnull]
    command += ["--cache-dir", folder / "cache", "--attr-timeout", "0s"]
    with running(*command, "--vfs-cache-mode", "writes") as server:
        until(mounted.is_mount, "the mount")
        try:
            yield mounted, server
        finally:
            with running(program("fusermount3"), "-uz", mounted) as unmounting:
                unmounting.wait()


@contextlib.contextmanager
def traced(home, log):
    """Runs the background process, and logs the calls on files of its first thread alone."""
    trace = ["-A", "-o", log, "-y", "-s", "0", "-e", "trace=%file,%desc,fstatfs"]
    module = [sys.executable, "-P", "-m", "tailroom.bridge"]
    (home.home / "down").unlink(missing_ok=True)
    tracer = home.popen(*trace, *module, program=program("strace"))
    until((home.home / "control.sock").exists, "the background process")
    yield
    home.run("down")
    assert "Traceback" not in (errors := tracer.communicate()[1]), errors
    (home.home / "control.sock").unlink(missing_ok=True)


class Tab:
    """The calls of a `tailroom web` page."""

    def __init__(self, home, chat):
        self._origin, _, given = home.json("web", chat, "--no-open")["url"].partition("/#")
        secret, _, self.room = given.removeprefix("invite=local.").partition("&room=")
        self.call("enter", secret=secret)

    def call(self, op, **args):
        body, headers = json.dumps(args).encode(), {"Authorization": f"Bearer local.{'a' * 32}"}
        headers["Content-Type"] = "application/json"
        request = urllib.request.Request(f"{self._origin}/web/api/{op}", body, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as answer:
            return json.load(answer)

    def listing(self, room):
        return next(each for each in self.call("rooms")["rooms"] if each["uid"] == room)

    def post(self, room, text):
        self.call("post", room=room, text=text, client_id=text.replace(" ", "-"), me="human")

    def shows(self, room, text):
        until(lambda: text in str(self.call("page", room=room, limit=20)), text)


def test_the_loop_never_touches_the_mount(machines, tmp_path, monkeypatch):
    home, other, log = machines("home"), machines("other"), tmp_path / "calls"
    monkeypatch.setenv("TAILROOM_HOME", str(home.home))
    with fuse_mount(tmp_path) as (mounted, _):
        chat, joined = mounted / "chat.md", mounted / "joined.md"
        with traced(home, log):
            append(chat, "[10:00 human] first\n")
            spare = sandbox.own_folder(str(chat))
            home.host(chat)
            mirror = other.join(home.invite("chat", "bob"))
            theirs = other.host("theirs.md")
            home.join(other.invite("theirs", "ann"), "--file", joined)
            append(theirs, "[10:00 human] to the guest\n")
            arrives(joined, "to the guest\n")
            other.run("end", theirs)
            until(lambda: home.status(joined)["ended"], "the end")

            home.run("claim", chat, "src", "--as", "human")
            home.run("sub", chat, "auth", "--as", "human")
            (attached := other.folder / "notes.txt").write_text("notes")
            other.run("say", mirror, "@human see the notes", "--attach", attached)
            until(lambda: home.corrwait(chat, "--as", "human").get("files"), "the attachment")
            home.run("read", chat, "--ids")
            home.run("forget", chat, "--match", "see the notes")
            for name in ("a.say", "a.claim", "a.want"):
                append(os.path.join(spare, name), "{}")
            until(lambda: os.listdir(spare) == ["a.say"], lambda: os.listdir(spare))

            tab = Tab(home, chat)
            tab.post(tab.room, "from the page")
            arrives(mirror, "from the page\n")
            tab.shows(tab.room, "from the page")
            tab.call("receipts", room=tab.room, ids=[1])
            until(lambda: tab.listing(tab.room)["claims"], "the claim")
            until(lambda: tab.listing(tab.room)["mark"][0] == len(content(chat)), "the mark")
            home.run("move", "chat", moved := mounted / "moved.md")
        with traced(home, log):
            append(mirror, "[10:01 bob] after a restart\n")
            arrives(moved, "after a restart\n")
            home.run("leave", joined)
    calls = content(log).decode(errors="replace").splitlines()
    assert any(str(home.home) in each for each in calls)
    assert not [each for each in calls if str(mounted) in each]


def test_the_page_and_commands_go_on_for_other_rooms_while_a_mount_hangs(
    machines, tmp_path, monkeypatch
):
    home, guest = machines("home"), machines("guest")
    monkeypatch.setenv("TAILROOM_HOME", str(home.home))
    with fuse_mount(tmp_path) as (mounted, server):
        chat, local = home.host(mounted / "chat.md"), home.host("local.md")
        hung, fine = Tab(home, chat).room, (tab := Tab(home, local)).room
        invite = guest.invite(guest.host("theirs.md"), "ann")
        tab.post(hung, "before the hang")
        server.send_signal(signal.SIGSTOP)
        try:
            tab.post(fine, "in another room")
            assert tab.listing(fine)["mark"][0] == len(content(local))
            with pytest.raises(urllib.error.HTTPError) as refusal:
                tab.post(hung, "during the hang")
            assert b"does not answer" in refusal.value.read()
            # As if the hang began just after the command's own look at the file.
            for request in [
                requests.Host("new", "human", file=str(mounted / "new.md")),
                requests.Join(invite, file=str(mounted / "joined.md")),
            ]:
                with pytest.raises(TailroomError, match="does not answer"):
                    control.call(request)
            home.join(invite)
            assert "does not answer" in home.run("doctor", check=False).stdout
            assert "does not answer" in home.run("inbox", "--as", "human").stderr
            (project := tmp_path / "project").mkdir()
            home.host(project / "gone.md")
            shutil.rmtree(project)
            until(lambda: home.status(project / "gone.md")["problem"])
            home.run("leave", "gone")
        finally:
            server.send_signal(signal.SIGCONT)
        tab.post(hung, "during the hang")
        tab.shows(hung, "during the hang")
        assert content(chat).count(b"during the hang") == 1
        home.run("down")

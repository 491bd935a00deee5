"""The tests that run inside User-Mode Linux, on the mounts that `init` has made."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from tailroom.files.chatfile import ChatFile
from tailroom.platform import appending, disk, processes
from tests.support.homes import append, arrives, content, said, until
from tests.support.networks import Gate, host_behind, route_of

each_kind = pytest.mark.parametrize("kind", ["smb", "nfs"])

# The command's own `main`, many times in one process: starts are too slow here to race.
SAY_OFTEN = """
import sys
from tailroom.cli.main import main
chat, name = sys.argv[1:]
print(flush=True)
input()
for n in range(100):
    sys.argv = ["tailroom", "say", chat, f"line {n}", "--as", name]
    try:
        assert not main()
    except SystemExit as end:
        assert not end.code
"""


def places(kind, name):
    """One path as the server sees it, and through each mount."""
    return [Path("/run", kind, each, name) for each in ("served", "one", "two")]


@contextlib.contextmanager
def hanging(kind):
    """Neither mount reaches its server. A `blackhole` would fail NFS's calls if it reconnects."""
    route = ["unreachable", {"smb": "127.0.0.2/31", "nfs": "127.0.0.4/31"}[kind], "table", "local"]
    subprocess.run(["ip", "route", "add", *route], check=True)
    try:
        yield
    finally:
        subprocess.run(["ip", "route", "del", *route], check=True)


def has_exited(pid):
    """It has no memory left. The kernel may keep the rest until the mount answers."""
    return not processes.command_line(pid)


def exchange(text, file, mirror):
    append(file, f"[10:00 human] {text}\n")
    append(mirror, f"[10:00 bob] {text}\n")
    arrives(file, f"bob] {text}\n")
    arrives(mirror, f"human] {text}\n")


@each_kind
def test_say_from_two_mounts_at_once_loses_nothing(machines, kind):
    served, one, two = places(kind, "chat.md")
    append(served, "[10:00 human] go\n")
    reader = machines("reader")
    reader.corrwait(two, "--as", "cy", "--skip")
    waiting = reader.start_waiting(two, "cy")
    pipes = {"program": sys.executable, "stdin": subprocess.PIPE}
    writers = [
        machines(name).popen("-P", "-c", SAY_OFTEN, chat, name, **pipes)
        for name, chat in (("ann", one), ("bob", two))
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    for writer in writers:
        errors = writer.communicate()[1]
        assert writer.returncode == 0, errors
    lines = [line.partition(" ")[2] for line in said(served)[1:]]
    assert sorted(lines) == sorted(f"{by}] line {n}" for by in ("ann", "bob") for n in range(100))
    assert "line 0" in waiting()["newContent"]


@each_kind
def test_an_append_is_on_the_server_before_its_lock_is_free(kind):
    """Alone on a file, an SMB client keeps its writes, and the next writer would overwrite them."""
    served, _, two = places(kind, "alone.md")
    append(served, "[10:00 human] go\n")
    with ChatFile(str(two), disk.APPENDING) as chat:
        appending.append(chat.fd, b"[10:00 ann] here\n")
        assert said(served) == ["[10:00 human] go", "[10:00 ann] here"]


@each_kind
def test_the_folder_carries_a_room_and_outlasts_a_hang(machines, kind):
    served, one, two = places(kind, "folder")
    served.mkdir()
    a, b = machines("a"), machines("b")
    with Gate() as gate:
        file = host_behind(gate, a, "--folder", one)
        mirror = b.join(a.invite("chat", "bob"), "--folder", two)
        other = a.folder / "other.md"
        a.run("host", other)
        other_mirror = b.join(a.invite("other", "bob"))
        gate.shut()
        exchange("by the folder", file, mirror)
        route_of(b, mirror, "folder")
        with hanging(kind):
            gate.open()
            exchange("in another room", other, other_mirror)
            exchange("by the relay", file, mirror)
            until(lambda: "folder" in a.status(file).get("failed", {}), "status to tell")
            stopped = b.pid
            b.run("down")
            until(lambda: has_exited(stopped), lambda: content(f"/proc/{stopped}/stack"))
            b.run("up")
            exchange("after a restart", other, other_mirror)
            gate.shut()
            append(file, "[10:00 human] during the hang\n")
        exchange("by the folder again", file, mirror)
    assert sorted(said(file)) == sorted(said(mirror)) and len(said(file)) == 7


@each_kind
def test_a_chat_that_hangs_holds_up_nothing_else_and_then_goes_on(machines, kind):
    """One machine hosts a chat on the mount, and the other has joined a room there."""
    a, b = machines("a"), machines("b")
    _, hosted, elsewhere = places(kind, "hosted.md")
    a.host(hosted)
    hosted_mirror = b.join(a.invite("hosted", "bob"))
    joined_file, joined = a.host("joined.md"), places(kind, "joined.md")[2]
    b.join(a.invite("joined", "bob"), "--file", joined)
    other = a.host("other.md")
    other_mirror = b.join(a.invite("other", "bob"))
    exchange("before", hosted, hosted_mirror)
    exchange("before", joined_file, joined)

    def status_names(home, file):
        def told():
            return home.run("status").stdout

        until(lambda: f"the mount of {file} does not answer" in told(), told)

    with hanging(kind):
        append(hosted_mirror, "[10:00 bob] during the hang\n")
        append(joined_file, "[10:00 human] during the hang\n")
        exchange("in another room", other, other_mirror)
        status_names(a, hosted)
        status_names(b, joined)
        stopped = a.pid
        a.run("down")
        until(lambda: has_exited(stopped), lambda: content(f"/proc/{stopped}/stack"))
        a.run("up")
        exchange("after a restart", other, other_mirror)
        status_names(a, hosted)
    arrives(hosted, "during the hang\n")
    append(elsewhere, "[10:00 human] from another machine\n")
    arrives(hosted_mirror, "from another machine\n")
    for file, mirror, count in ((hosted, hosted_mirror, 6), (joined_file, joined, 5)):
        arrives(file, "during the hang\n")
        arrives(mirror, "during the hang\n")
        exchange("afterwards", file, mirror)
        assert sorted(said(file)) == sorted(said(mirror)) and len(said(file)) == count
    assert not a.status(hosted)["problem"] and not b.status(joined)["problem"]

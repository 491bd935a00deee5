"""Crashes, lost state and full disks."""

import os
import random
import shutil
import subprocess
import threading
import time
from collections import Counter

import pytest

from tests.support.homes import Machines, append, arrives, content, said, until
from tests.support.peers import program

MIXED = "[10:00 ann] ok\n[10:00 ann] ok\n[10:01 ann] code\n```\nx\n```\n"


def converse(pair):
    for file, text in (
        (pair.file_a, MIXED),
        (pair.file_b, "bare from bob\n"),
        (pair.file_a, "bare from ann\n"),
    ):
        append(file, text)
        pair.flush()
    return said(pair.file_a), said(pair.file_b)


def test_kill_9_in_a_burst_loses_and_doubles_nothing(pair):
    rng, stop, written = random.Random(1), threading.Event(), {"ann": [], "bob": []}

    def write():
        while not stop.wait(0.005):
            for name, file in (("ann", pair.file_a), ("bob", pair.file_b)):
                lines = [f"[10:00 {name}] {len(written[name]) + n}" for n in range(20)]
                append(file, "\n".join(lines) + "\n")
                written[name] += lines

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for home in (pair.a, pair.b) * 3:
            until(lambda: pair.b.status(pair.file_b)["connected"])
            time.sleep(rng.random() / 4)
            home.kill()
            home.run("up")
    finally:
        stop.set()
        writer.join()
    pair.flush()
    for file in (pair.file_a, pair.file_b):
        lines = said(file)
        assert len(lines) == sum(map(len, written.values()))
        assert {name: [each for each in lines if name in each] for name in written} == written


@pytest.mark.parametrize("damage", ["deleted", "garbage", "torn"])
def test_a_lost_ledger_is_rebuilt(pair, damage):
    before = converse(pair)
    for home in (pair.a, pair.b):
        home.run("down")
        [ledger] = home.home.glob("files/*/ledger.db")
        stored = ledger.read_bytes()
        ledger.unlink()
        if damage != "deleted":
            kept = 4096 if damage == "torn" else 0
            ledger.write_bytes(stored[:kept] + random.Random(2).randbytes(len(stored) - kept))
    append(pair.file_b, "[10:00 bob] while down\n")
    pair.a.run("up"), pair.b.run("up")
    pair.flush()
    assert (said(pair.file_a), said(pair.file_b)) == tuple(
        [*each, "[10:00 bob] while down"] for each in before
    )


def test_a_relay_restored_from_a_backup_is_noticed_and_refilled(machines):
    pair, c, d = machines.pair(), machines("c"), machines("d")
    file_c = c.join(pair.a.invite("chat", "cy"))
    relay, backup = pair.a.home / "relay", pair.a.folder / "backup"
    pair.flush()
    pair.a.run("down")
    shutil.copytree(relay, backup)
    pair.a.run("up")
    _, before = converse(pair)
    c.run("down")
    pair.a.run("deny", "chat", "cy")
    pair.b.run("down"), pair.a.run("down")
    shutil.rmtree(relay)
    shutil.copytree(backup, relay)
    append(pair.file_a, reused := "".join(f"[10:02 ann] reuses number {n}\n" for n in range(30)))
    pair.a.run("up")
    pair.a.settled(pair.file_a)
    pair.b.run("up"), c.run("up")
    pair.flush()
    assert said(pair.file_b) == before + reused.splitlines()
    assert Counter(said(d.join(pair.a.invite("chat", "dee")))).keys() >= set(said(pair.file_b)) - {
        each for each in before if "⟨" in each
    }
    until(lambda: c.corrwait(file_c, "--timeout", 0)["reason"] == "REVOKED")
    assert b"reuses" not in content(file_c)


@pytest.mark.parametrize("wiped", ["relay", "."])
def test_after_a_wipe_a_guest_rejoins_with_its_old_file(pair, wiped):
    in_a, in_b = converse(pair)
    pair.a.run("down")
    shutil.rmtree(pair.a.home / wiped if wiped != "." else pair.a.home)
    append(pair.file_b, "[10:03 bob] unsent\n")
    pair.a.host()
    pair.a.settled(pair.file_a)
    pair.b.join(pair.a.invite("chat", "bob"), "--file", pair.file_b, "--merge")
    pair.flush()
    assert said(pair.file_a) == [*in_a, "[10:03 bob] unsent"]
    assert said(pair.file_b) == [*in_b, "[10:03 bob] unsent"]


class SmallDisk:
    """A tmpfs in a mount namespace of its own, which needs no root and leaves nothing behind."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        script = 'mount -t tmpfs -o size=8m none "$0" && echo ready && cat'
        self.holder = subprocess.Popen(
            [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"ready\n"
        self.enter = [
            "nsenter",
            "--target",
            str(self.holder.pid),
            "--user",
            "--mount",
            "--preserve-credentials",
        ]
        self.filler = self.outside(folder / "filler")

    def outside(self, path):
        return f"/proc/{self.holder.pid}/root{path}"

    def fill(self):
        with (
            open(self.filler, "wb", buffering=0) as filler,
            pytest.raises(OSError, match="No space"),
        ):
            while True:
                filler.write(bytes(4096))

    def free(self):
        os.unlink(self.filler)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.holder.communicate()


@pytest.mark.parametrize("full", ["a/home/relay", "b/home/rooms", "b/home/files"])
def test_a_full_disk_shows_in_status_and_the_room_resumes(tmp_path, full):
    with SmallDisk(tmp_path / full) as disk, Machines(tmp_path) as machines:
        a, b = (machines(name, prefix=disk.enter) for name in "ab")
        file_a = a.host()
        file_b = b.join(a.invite(file_a, "bob"))
        disk.fill()
        append(file_a, text := "".join(f"[10:00 ann] {n} {'x' * 1000}\n" for n in range(300)))
        home, file = (a, file_a) if full.startswith("a") else (b, file_b)
        until(
            lambda: any(
                word in (home.status(file)["problem"] or "") for word in ("full", "No space")
            )
        )
        assert home.run("doctor", check=False).returncode == 1
        if home is a:
            assert a.status(file_a)["pending"] == 300
        disk.free()
        arrives(disk.outside(file_b), "[10:00 ann] 299 ")
        a.settled(file_a)
        assert content(disk.outside(file_b)).decode() == text

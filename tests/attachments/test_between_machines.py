"""Files between a host and a guest on the direct route."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest

from tailroom.chat.attachments import Attachment
from tests.agents.support import mcp
from tests.attachments.support import LARGE, attach, contents, copies, got, last_id, made
from tests.support.homes import append, arrives, content, until
from tests.support.networks import Gate, host_behind
from tests.support.relays import Api


def git(folder, *args):
    command = ["git", "-c", "core.autocrlf=false", "-c", "user.name=a", "-c", "user.email=a@b"]
    return subprocess.run([*command, *args], cwd=folder, check=True, capture_output=True).stdout


def test_a_wake_has_small_files_and_get_fetches_a_large_one(pair, tmp_path):
    a, b = pair.a, pair.b
    git(tmp_path, "init", "-q", "repo")
    (code := tmp_path / "repo/a.bat").write_bytes(b"one\r\ntwo\r\n")
    git(code.parent, "add", ".")
    code.write_bytes(b"one\r\n2\r\n")
    (patch := a.folder / "fix [v2] é.patch").write_bytes(git(code.parent, "diff"))
    git(code.parent, "checkout", ".")
    small = [patch, made(a, "x/run.sh", 3_000_000), made(a, "y/run.sh"), made(a, "empty", 0)]
    small[1].chmod(0o755)
    large = made(a, "large.bin", LARGE)

    woken = b.start_waiting(pair.file_b, "bob", "--messages")
    attach(a, pair.file_a, *small, large, name="human")
    [message] = woken()["messages"]
    assert contents(message["files"]) == contents(small)
    assert [Path(each).name for each in message["files"]] == [each.name for each in small]
    assert message["missing"][0]["names"] == ["large.bin"]
    git(code.parent, "apply", message["files"][0])
    assert code.read_bytes() == b"one\r\n2\r\n"

    (out := b.folder / "out").mkdir()
    (out / "empty").write_text("mine")
    for _ in range(2):
        saved = b.json("get", "chat", message["id"], "-o", "out")["files"]
        assert contents(saved) == contents([*small, large])
    assert sorted(os.listdir(out)) == sorted(
        [patch.name, "run.sh", "run-2.sh", "empty", "empty-2", "large.bin"]
    )
    assert not any(os.stat(each).st_mode & 0o111 for each in saved + message["files"])

    # A copy that was changed here is fetched again.
    os.chmod(message["files"][2], 0o600)
    Path(message["files"][2]).write_bytes(bytes(2000))
    assert got(b, "chat", message["id"]) == contents([*small, large])

    woken = a.start_waiting(pair.file_a, "human")
    assert attach(b, "chat", shot := made(b, "shot.png"))["warnings"] == []
    assert contents(woken()["files"]) == contents([shot])


def test_a_typed_line_reaches_no_file_of_another_room_and_still_wakes(pair):
    a, b = pair.a, pair.b
    other = a.host("other.md")
    attach(a, other, secret := made(a, "secret.txt"), name="human")
    line = content(other).decode().splitlines()[-1].strip()
    woken = b.start_waiting(pair.file_b, "bob", "--messages")
    append(pair.file_a, f"[10:00 human] {line}\n")
    [message] = woken()["messages"]
    assert message["files"] == [] and message["missing"][0]["names"] == ["secret.txt"]
    assert "never attached" in b.fails("get", "chat", message["id"])
    assert copies(b.folder, secret.read_bytes()) == []


def test_forget_removes_a_file_everywhere_but_only_with_its_last_line(pair):
    a, b = pair.a, pair.b
    data = (secret := made(a, "secret.env")).read_bytes()
    attach(a, pair.file_a, secret, name="human")
    secret.unlink()
    number = last_id(a, pair.file_a)
    pair.flush()
    assert got(b, "chat", number) == [data]

    b.run("say", "chat", a.json("get", "chat", number)["text"])
    b.run("forget", "chat", last_id(b, "chat"))
    assert copies(a.home / "relay", data) and copies(b.home, data)

    a.run("forget", "chat", number)
    assert copies(a.folder, data) == []
    until(lambda: not copies(b.folder, data), "the guest's copy to go")


class Cutting(Gate):
    """Shuts once so many bytes have gone one way."""

    left, passed, is_upward = float("inf"), 0, False

    def pieces(self, source, is_client):
        for piece in super().pieces(source, is_client):
            if is_client == self.is_upward:
                self.passed += len(piece)
                self.left -= len(piece)
                if self.left < 0:
                    self.left, self.was_cut = float("inf"), True
                    self.shut()
            yield piece

    def cut_after(self, size, is_upward):
        self.left, self.passed, self.is_upward, self.was_cut = size, 0, is_upward, False


def test_transfers_resume_after_a_cut_and_end_with_deny(machines):
    a, b, size = machines("a"), machines("b"), 3 * LARGE
    with Cutting() as gate:
        file_a = host_behind(gate, a)
        file_b = b.join(a.invite("chat", "bob"))

        gate.shut()
        until(lambda: not b.status(file_b)["connected"])
        told = attach(b, "chat", upward := made(b, "up.bin", size))
        assert any("up.bin is still being sent" in each for each in told["warnings"])
        gate.cut_after(2 * LARGE, is_upward=True)
        gate.open()
        until(lambda: gate.was_cut and not b.status(file_b)["connected"])
        assert b.status(file_b)["pending"] == 1
        b.kill()
        gate.open()
        b.run("up")
        assert got(a, file_a) == contents([upward])
        assert gate.passed < size + LARGE

        attach(a, file_a, downward := made(a, "down.bin", size), name="human")
        arrives(file_b, "down.bin")
        gate.cut_after(2 * LARGE, is_upward=False)
        getting = b.popen("get", "chat", last_id(b, "chat"))
        until(lambda: gate.was_cut)
        gate.open()
        assert contents(getting.communicate()[0].splitlines()[-1:]) == contents([downward])
        assert gate.passed < size + LARGE

        attach(a, file_a, late := made(a, "late.bin", LARGE), name="human")
        arrives(file_b, "late.bin")
        a.run("deny", "chat", "bob")
        until(lambda: not b.status(file_b)["connected"])
        assert "removed bob" in b.fails("get", "chat", last_id(b, "chat"))
        assert copies(b.folder, late.read_bytes()) == []


def test_a_sub_room_has_files_of_its_own(pair):
    a, b = pair.a, pair.b
    sub = a.json("sub", "chat", "side", "--as", "human")
    attach(a, sub["file"], plan := made(a, "plan.pdf"), name="human")
    until(lambda: len(b.json("status")["rooms"]) == 2)
    [mirror] = [each["file"] for each in b.json("status")["rooms"] if each["room"] != "chat"]
    arrives(mirror, "plan.pdf")
    assert got(b, mirror) == contents([plan])
    api = Api.invited(a, "chat", "job")
    [file] = api.messages("side")[-1]["attachments"]
    assert Attachment(file["name"], file["size"], file["blake3"]).line in content(mirror).decode()
    assert api.refused("GET", f"/v1/rooms/chat/attachments/{file['id']}") == (404, "unknown_file")


async def test_a_wait_that_is_cancelled_while_a_file_is_due_loses_no_message(pair):
    line = Attachment("late.png", 5, "ab" * 32).line
    pair.b.corrwait("chat", "--skip")
    async with mcp(pair.b) as call:
        await call("join", room="chat")
        append(pair.file_a, f"[10:00 human] {line}\n")
        arrives(pair.file_b, line)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.5):
                await call("wait")
        told = await call("wait", timeout=0)
        assert line in told and "tailroom get" in told


def test_a_hosts_copy_that_is_overwritten_harms_no_guest(pair):
    attach(pair.a, "chat", large := made(pair.a, "large.bin", LARGE), name="human")
    pair.a.settled(pair.file_a)
    [own] = pair.a.json("get", "chat", last_id(pair.a, "chat"))["files"]
    os.chmod(own, 0o600)
    Path(own).write_bytes(bytes(LARGE))
    for home in (pair.b, pair.a):
        assert got(home, "chat", last_id(pair.a, "chat")) == contents([large])

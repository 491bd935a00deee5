"""What an agent does from inside its sandbox."""

import json
import os
import shlex
import signal
import subprocess

import pytest

from tests.agents.support import chat_in, mcp, member, stop
from tests.support.homes import append, arrives, content, until
from tests.support.peers import program
from tests.support.sandboxes import claude, codex, inside

both = pytest.mark.parametrize("sandbox", [codex, claude])


@both
def test_a_local_room_has_one_cursor_on_both_sides(local, sandbox):
    box = inside(local, sandbox)
    subprocess.run(["git", "init", "-q", box.folder], check=True)
    file = chat_in(box, "[10:00 ann] @bob one\n")
    assert "one" in box.run("read", file).stdout
    assert not (box.folder / ".tailroom-sandbox").exists()
    assert "one" in box.corrwait(file, "--as", "bob")["newContent"]
    assert not local.home.exists()
    assert stop(local, file, "bob") is None

    append(file, "[10:01 ann] @bob two\n")
    assert "two" in (given := stop(local, file, "bob")) and "one" not in given
    box.run("say", file, "--as", "bob", "it's me")
    waiting = box.start_waiting(file, "bob")
    assert member(local, file, "bob")["listening"]
    append(file, "[10:02 ann] @bob three\n")
    assert waiting()["newContent"].strip() == "[10:02 ann] @bob three"

    # After an edit, only the rows tell what was read, and each side has had some.
    file.write_text(f"# Title\n{file.read_text()}[10:03 ann] @bob four\n")
    given = stop(local, file, "bob")
    assert "four" in given and not any(word in given for word in ("one", "two", "three"))
    assert not box.corrwait(file, "--as", "bob", "--catchup")["woke"]
    untracked = subprocess.check_output(["git", "status", "--porcelain"], cwd=box.folder, text=True)
    assert untracked == "?? chat.md\n"


def test_both_sides_agree_on_who_wrote_what(local):
    box = inside(local, codex)
    file = chat_in(box, "[10:00 ann] hello\n")
    for writer in (box, local, box):
        writer.run("say", file, "--as", "bob", "done")
        append(file, "no header\n")
        writer.run("read", file)
    for reader in (local, box):
        authors = [each["author"] for each in reader.json("read", file)["messages"]]
        assert authors == ["ann", *["bob", None] * 3]


def test_a_local_room_is_run_from_inside(local):
    box = inside(local, codex)
    file = box.json("new", "plan", "--dir", box.folder, "--as", "ann", "--invite", "bob")["file"]
    box.run("allow", file, "cy")
    box.run("deny", file, "bob")
    assert local.corrwait(file, "--as", "bob")["reason"] == "REVOKED"
    box.run("sub", file, "schema", "--as", "cy")
    box.run("close", file, "schema", "--as", "cy")
    assert [each["status"] for each in local.json("subs", file)["subs"]] == ["closed"]
    assert "schema" in box.run("search", file, "opened").stdout
    assert member(box, file, "cy")["allowed"]
    box.run("end", file)
    assert box.corrwait(file, "--as", "cy")["reason"] == "END"
    assert "outside the sandbox" in box.fails("host", "new.md")
    assert not list(box.folder.glob("new.md*"))


@both
def test_log_keeps_a_repository_of_its_own_inside(local, sandbox):
    box = inside(local, sandbox)
    file = chat_in(box, "[10:00 ann] one\n")
    assert box.json("log", file)["added"] == 1
    append(file, "[10:01 bob] two\n")
    again, outside = box.json("log", file), local.json("log", file)
    assert (again["added"], outside["added"]) == (1, 2)
    assert [each["subject"] for each in again["commits"]] == ["one", "two"]
    assert outside["repository"].startswith(str(local.home))


def test_the_last_cap_holds_but_a_sandbox_sets_none_for_a_shared_room(local):
    box = inside(local, codex)
    file = chat_in(box, "[10:00 ann] @bob one\n")
    for side, cap in ((box, 7), (local, 8), (box, 1)):
        side.run("guard", file, "--cap", cap)
        assert local.json("guard", file)["cap"] == cap
    assert "one" in stop(local, file, "bob")
    append(file, "[10:01 ann] @bob two\n")
    assert stop(local, file, "bob") is None
    local.run("host", file, "--listen", "127.0.0.1:0")
    assert local.json("guard", file)["cap"] == 8
    assert "outside the sandbox" in box.fails("guard", file, "--cap", 0)


def test_doctor_does_not_take_the_sandbox_for_a_fault(machines):
    a, b = machines("a"), machines("b")
    box = inside(b, codex)
    assert box.json("doctor", chat_in(box, "[10:00 ann] hi\n"))["ok"]
    a.host()
    b.join(a.invite("chat", "bob"))
    assert box.json("doctor")["ok"]


@both
def test_after_one_join_outside_the_printed_commands_work_inside(machines, sandbox):
    a, b = machines("a"), machines("b")
    file, box = a.host(), inside(b, sandbox)
    invite = a.invite("chat", "bob")
    assert "approve this one command outside the sandbox" in box.fails("join", invite)
    printed = b.run("join", invite).stdout
    wait, say = (shlex.split(line) for line in printed.split("\n") if " --as bob" in line)
    mirror = b.home / "rooms/chat.md"

    box.run(*say[1:], program=say[0])
    assert b"bob] your message\n" in content(mirror)
    arrives(file, "bob] your message\n")
    waiter = box.popen(*wait[1:], program=wait[0])
    until(lambda: member(a, "chat", "bob").get("listening"), "the host to see the listener")
    append(file, "[10:00 human] @bob one\n")
    assert "one" in json.loads(waiter.communicate(timeout=60)[0])["newContent"]
    assert stop(b, mirror, "bob") is None

    status = box.json("status")
    assert status["pid"] == b.pid and status["rooms"][0]["connected"]
    assert "outside the sandbox" in box.fails("down")
    a.run("down")
    box.run(*say[1:], program=say[0])
    until(lambda: box.status(mirror)["pending"] == 1, lambda: box.status(mirror))
    assert not box.status(mirror)["connected"]
    assert content(mirror).count(b"your message") == 2


async def test_the_join_tool_is_enough_too(machines):
    a, b = machines("a"), machines("b")
    file = a.host()
    async with mcp(b) as call:
        await call("join", room=a.invite("chat", "bob"))
        inside(b, codex).run("say", "chat", "from the shell")
        arrives(file, "bob] from the shell\n")


@pytest.mark.parametrize("where", ["home", "workspace"])
def test_a_dead_process_is_started_again_only_outside(machines, where):
    a, b = machines("a"), machines("b")
    file, box = a.host(), inside(b, codex)
    options = ["--file", box.folder / "chat.md"] if where == "workspace" else []
    mirror = b.join(a.invite("chat", "bob"), *options)
    b.kill()
    for text in ("first", "second"):
        assert "not sent yet" in box.run("say", mirror, text).stderr
    assert "outside the sandbox" in box.corrwait(mirror, "--timeout", 0)["link"]["why"]
    assert "outside the sandbox" in box.fails("up")
    assert box.pid is None
    stop(b, mirror, "bob")
    arrives(file, "second\n")
    said = [line.partition("] ")[2] for line in file.read_text().split("\n") if "bob]" in line]
    assert said == ["first", "second"]


def test_no_process_starts_without_a_network_though_the_home_can_be_written(machines):
    a, b = machines("a"), machines("b")
    file = a.host()
    mirror = b.join(a.invite("chat", "bob"))
    box = inside(b, lambda *_: ([program("unshare"), "--net"], {}))
    box.run("say", mirror, "by the running one")
    arrives(file, "by the running one")
    b.kill()
    assert "not sent yet" in box.run("say", mirror, "later").stderr
    assert b.pid is None
    b.corrwait(mirror, "--catchup")
    arrives(file, "later")


def test_a_process_with_no_network_gives_way_to_one_that_has(machines):
    a, b = machines("a"), machines("b")
    a.host()
    offline = inside(b, lambda *_: ([program("unshare"), "--net"], {})).json("up")["pid"]
    b.join(a.invite("chat", "bob"))
    assert b.pid != offline


def test_a_token_in_a_sandbox_says_what_to_ask_for(machines):
    a, box = machines("a"), inside(machines("b"), codex)
    a.host()
    env = a.json("invite", "chat", "ci", "--token")["environment"]
    assert "outside the sandbox" in box.fails("say", "chat", "hi", env=env)


def test_a_sandbox_posts_only_under_an_agents_seat(machines):
    a, b = machines("a"), machines("b")
    file = a.host()
    mirror = b.join(a.invite("chat", "bob", "--human"))
    assert "cannot write" in inside(a, codex).fails("say", file, "--as", "human", "approved")
    assert "cannot write" in inside(b, codex).fails("say", mirror, "approved")
    assert b"approved" not in content(file) + content(mirror)


@pytest.mark.parametrize("lingers", [False, True])
def test_an_orphaned_corrwait_takes_no_mention(local, lingers):
    file = chat_in(local, "[10:00 ann] hello\n")
    local.corrwait(file, "--as", "bob")
    script = f"corrwait {file} --as bob >out 2>&1 & echo $!; {'read _' if lingers else ''}"
    shell = local.popen(
        "-c", script, program="/bin/sh", stdin=subprocess.PIPE, start_new_session=True
    )
    orphan = int(shell.stdout.readline())
    try:
        if lingers:
            until(lambda: member(local, file, "bob")["listening"], "it to listen")
        shell.communicate("\n")
        until(lambda: not member(local, file, "bob")["listening"], "it to stop listening")
        append(file, "[10:01 ann] @bob yours\n")
        arrives(local.folder / "out", "the cursor has not moved")
    except BaseException:
        os.kill(orphan, signal.SIGKILL)
        raise
    assert "yours" in local.corrwait(file, "--as", "bob", "--timeout", 0)["newContent"]

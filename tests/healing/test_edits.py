"""The user does the ordinary thing to the file, and the room heals."""

import subprocess
import time
from collections import Counter

import pytest

from tests.support.homes import append, arrives, content, replace, said, until

HISTORY = "[10:00 ann] one\n[10:01 ann] two\n```\ncode\n```\n[10:02 ann] three\n"


@pytest.fixture
def room(pair):
    append(pair.file_a, HISTORY)
    arrives(pair.file_b, HISTORY)
    return pair


def holds_once(pair, text, files=None):
    expected = Counter(text.splitlines())
    for file in files or (pair.file_a, pair.file_b):
        until(lambda file=file: not expected - Counter(said(file)), lambda file=file: content(file))
    pair.flush()
    for file in files or (pair.file_a, pair.file_b):
        assert Counter(said(file)) == expected


def test_an_editors_changes_cross_once_and_nothing_is_resent(room):
    edited = HISTORY.replace("[10:01", "[10:03 ann] inserted\n[10:01")
    replace(room.file_a, edited)
    arrives(room.file_b, "inserted")
    edited = edited.replace("[10:00 ann] one\n", "") + "[10:04 ann] added\n"
    replace(room.file_a, edited)
    arrives(room.file_b, "added")
    replace(room.file_a, edited.replace("\n", " \r\n"))
    room.flush()
    assert said(room.file_b) == (HISTORY + "[10:03 ann] inserted\n[10:04 ann] added\n").splitlines()
    assert "the room still has" in room.a.run("doctor", check=False).stdout
    assert said(room.file_a) == [f"{line} \r" for line in edited.splitlines()]


def stale_buffer(file):
    replace(file, "[10:00 ann] one\n[10:05 ann] new\n```\nother\n```\n")
    return "[10:05 ann] new\n```\nother\n```\n"


def clobber(file):
    file.write_text("[10:05 ann] clobbers\n")
    return "[10:05 ann] clobbers\n"


def delete(file):
    file.unlink()
    return ""


def git_checkout(file):
    def git(*args, **options):
        return subprocess.run(
            ["git", *args], cwd=file.parent, check=True, capture_output=True, **options
        )

    git("init")
    older = git("hash-object", "-w", "--stdin", input=b"[10:00 ann] one\n").stdout.decode().strip()
    git("update-index", "--add", "--cacheinfo", f"100644,{older},{file.name}")
    git("checkout", "--", file.name)
    return ""


@pytest.mark.parametrize("while_down", [False, True])
def test_lost_lines_come_back_and_new_ones_cross(room, while_down):
    expected = HISTORY
    room.a.corrwait(room.file_a, "--as", "human")
    for number, mishap in enumerate((stale_buffer, git_checkout, clobber, delete)):
        if while_down:
            room.a.run("down")
        expected += mishap(room.file_a)
        if while_down:
            room.a.run("up")
        holds_once(room, expected)
        append(room.file_a, line := f"[10:06 ann] after mishap {number}\n")
        arrives(room.file_b, line)
        expected += line
    woken = room.a.corrwait(room.file_a, "--as", "human")["newContent"]
    assert "new" in woken
    assert not any(word in woken for word in ("one", "two", "three"))


def test_a_waiting_guest_is_not_woken_by_restored_lines(room):
    room.b.corrwait(room.file_b)
    result = room.b.start_waiting(room.file_b, "bob")
    room.file_b.write_text("[10:00 ann] one\n")
    arrives(room.file_b, "three")
    append(room.file_a, "[10:09 ann] fresh\n")
    assert result()["newContent"] == "[10:09 ann] fresh"
    assert "appended again" in room.b.run("doctor", check=False).stdout
    assert "appended again" not in room.a.run("doctor", check=False).stdout


@pytest.mark.parametrize("put_back", ["write", "append"])
def test_a_file_emptied_and_refilled_doubles_nothing(room, put_back):
    room.file_a.write_text("")
    time.sleep(2)
    if put_back == "append" and not content(room.file_a):
        append(room.file_a, HISTORY)
    else:
        room.file_a.write_text(HISTORY)
    holds_once(room, HISTORY)


@pytest.mark.parametrize("padding", [0, 3000])
def test_a_rewrite_in_place_sends_no_fragments_and_no_replay(room, padding):
    filler = "".join(f"[10:03 ann] filler {n}\n" for n in range(padding))
    append(room.file_a, filler + "[10:04 ann] end\n")
    arrives(room.file_b, "end\n")
    for new in ("[10:00 ann] uno\n", "[10:00 ann] a longer first line\n"):
        rest = content(room.file_a).partition(b"\n")[2]
        with open(room.file_a, "r+b", buffering=0) as file:
            file.write(new.encode() + rest)
        arrives(room.file_b, new)
    changes = "[10:04 ann] end\n[10:00 ann] uno\n[10:00 ann] a longer first line\n"
    room.flush()
    crossed = [line for line in said(room.file_b) if not line.endswith("⟨edited⟩")]
    assert crossed == (HISTORY + filler + changes).splitlines()


def test_a_line_written_to_the_file_that_was_just_replaced_is_kept(room):
    with open(room.file_a, "ab", buffering=0) as early:
        replace(room.file_a, HISTORY + "[10:03 ann] in the new file\n")
        arrives(room.file_b, "in the new file")
        early.write(b"[10:04 ann] through the old descriptor\n")
    holds_once(
        room, HISTORY + "[10:03 ann] in the new file\n[10:04 ann] through the old descriptor\n"
    )


def test_messages_after_nul_bytes_are_recognised_and_doctor_names_the_cause(pair):
    append(pair.file_a, b"\0" * 40 + b"[10:00 ann] after a hole\n")
    assert "NFS" in pair.a.run("doctor", check=False).stdout
    append(
        pair.file_a, "[10:01 ann] from PowerShell\r\n".encode("utf-16-le") + b"[10:02 cy] @bob hi\n"
    )
    arrives(pair.file_b, "@bob hi")
    assert [each["author"] for each in pair.b.json("read", "chat")["messages"]] == [
        "ann",
        "ann",
        "cy",
    ]
    assert pair.b.corrwait(pair.file_b, "--on-mention", "--lines")["wakeLines"] == [
        "[10:02 cy] @bob hi"
    ]
    assert "PowerShell" in pair.a.run("doctor", check=False).stdout


def test_a_forgotten_secret_is_not_served_restored_or_resent(machines):
    pair, c = machines.pair(), machines("c")
    append(pair.file_a, "[10:00 human] before\n")
    append(pair.file_b, "[10:01 bob] the key is\n  hunter2\n")
    arrives(pair.file_a, "hunter2")
    pair.a.settled(pair.file_a)
    ids = {each["author"]: each["id"] for each in pair.a.json("read", "chat")["messages"]}
    assert "only its own" in pair.b.fails("forget", "chat", ids["human"])
    printed = pair.a.run("forget", "chat", ids["bob"]).stdout
    assert "bob's file" in printed and str(pair.file_a) in printed
    pair.flush()
    assert b"hunter2" not in content(c.join(pair.a.invite("chat", "cy")))
    for stored in (*pair.a.home.rglob("*.db*"), *pair.b.home.rglob("*.db*")):
        assert b"hunter2" not in stored.read_bytes(), stored

    pair.b.run("down")
    for ledger in pair.b.home.glob("files/*/ledger.db*"):
        ledger.unlink()
    pair.b.run("up")
    pair.file_a.write_text("[10:02 human] starting over\n")
    arrives(pair.file_a, "before")
    pair.flush()
    assert b"hunter2" not in content(pair.file_a)
    assert "hunter2" not in pair.a.run("read", "chat", "--after", 0).stdout


def test_forgetting_by_text_takes_the_whole_message_and_keeps_it_out_of_the_log(local):
    file = local.host()
    append(file, "[10:00 ann] kept\n[10:01 ann] BEGIN KEY\n  hunter2\n[10:02 ann] kept too\n")
    assert local.json("forget", "chat", "--match", "BEGIN KEY")["lines"] == 2
    served = local.json("read", "chat", "--after", 0)["messages"]
    assert [each["text"] for each in served] == ["kept", "kept too"]
    assert "KEY" not in local.run("log", "chat").stdout
    [logged] = local.home.glob("files/*/history/chat.md")
    assert b"kept too" in content(logged) and b"hunter2" not in content(logged)


def test_an_edit_at_the_top_of_a_long_file_moves_nothing_else(pair):
    lines = [f"[10:00 ann] {n}\n" for n in range(90_000)]
    append(pair.file_a, "".join(lines))
    arrives(pair.file_b, lines[-1])
    replace(pair.file_a, edited := "".join(["[10:01 ann] new\n", *lines[100:]]))
    arrives(pair.file_b, "new")
    replace(pair.file_a, edited.removesuffix(lines[-1]))
    arrives(pair.file_a, lines[-1])
    pair.flush()
    assert said(pair.file_a) == edited.splitlines()
    assert said(pair.file_b) == "".join([*lines, "[10:01 ann] new"]).splitlines()

"""Every line reaches the other file once, byte for byte."""

import os
import signal
import threading
import time

import pytest

from tests.support.homes import append, arrives, content, said, until

AWKWARD = (
    b"\xef\xbb\xbf[2026-12-31 14:23 NAME#2] dated  \r\n"
    b"  continued\t\n"
    b"\n"
    b"```py\n[09:00 ann] quoted\n\n\n```\n"
    b"[9:05 NAME] a\xe2\x80\xa8b \xff\xfe invalid\n"
    b"--- 2026-12-31 ---\n"
    b"## Round 3 \xe2\x80\x94 NAME \xe2\x86\x92 ann: title\n\nbody\n\n---\n"
    b"\n## @NAME \xc2\xb7 09:38 PM\n\n[x] done\n[X] done\n"
)


def test_a_remote_line_wakes_a_guest_who_gave_no_name(pair):
    waiter = pair.b.popen(pair.file_b, program="corrwait")
    append(pair.file_a, "[14:23 human] @bob hello\n")
    assert (
        '"reason":"WAKE","agent":"bob","newContent":"[14:23 human] @bob hello"'
        in waiter.stdout.read()
    )
    assert pair.a.corrwait(pair.file_a)["code"] == 4
    assert "--as" in pair.a.fails("say", "chat", "who am I?")


def test_awkward_bytes_cross_unchanged_both_ways(pair):
    from_host, from_guest = AWKWARD.replace(b"NAME", b"cy"), AWKWARD.replace(b"NAME", b"bob")
    append(pair.file_a, from_host)
    arrives(pair.file_b, from_host)
    append(pair.file_b, from_guest)
    arrives(pair.file_a, from_guest)
    assert content(pair.file_a) == content(pair.file_b) == from_host + from_guest
    authors = [message["author"] for message in pair.b.json("read", "chat")["messages"]]
    assert authors == ["cy#2", "cy", "cy", "cy", "bob#2", "bob", "bob", "bob"]


def test_twenty_equal_lines_stay_twenty_through_restarts(pair):
    for _ in range(20):
        append(pair.file_a, "[10:00 ann] ok\n")
    until(lambda: len(said(pair.file_b)) == 20)
    for home in (pair.a, pair.b):
        home.run("down")
    for home in (pair.a, pair.b):
        home.run("up")
    pair.flush()
    assert said(pair.file_a) == said(pair.file_b) == ["[10:00 ann] ok"] * 20


def test_a_line_written_in_halves_is_never_glued_to_a_remote_one(pair):
    append(pair.file_b, "[10:00 bob] first half")
    append(pair.file_a, "[10:00 ann] remote\n")
    time.sleep(0.5)
    append(pair.file_b, ", second half\n")
    pair.flush()
    expected = ["[10:00 ann] remote", "[10:00 bob] first half, second half"]
    assert sorted(said(pair.file_a)) == sorted(said(pair.file_b)) == expected
    append(pair.file_a, "[10:01 ann] never finished")
    arrives(pair.file_b, "[10:01 ann] never finished\n")


def test_a_first_look_finds_a_notice_that_its_reader_has_written_below(pair):
    append(pair.file_b, "[10:00 human] not bob's to say\n")
    arrives(pair.file_b, "was not sent")
    append(pair.file_b, "[10:01 bob] short\n")
    assert "was not sent" in pair.b.corrwait(pair.file_b, "--catchup")["newContent"]


def test_a_line_over_the_limit_stays_local_and_its_author_is_told(pair):
    long, too_long = f"[10:00 bob] {'a' * 70_000}\n", f"[10:00 bob] {'b' * (1 << 20)}\n"
    for line in (long, too_long, "[10:01 bob] short\n"):
        append(pair.file_b, line)
    arrives(pair.file_a, "short")
    assert content(pair.file_a).decode() == long + "[10:01 bob] short\n"
    told = pair.b.corrwait(pair.file_b, "--on-mention", "--timeout", 60)
    assert "the limit is 1 MiB" in told["newContent"]


def test_both_sides_write_while_the_relay_is_down(pair):
    pair.a.run("down")
    for n in range(50):
        append(pair.file_a, f"[10:00 ann] {n}\n")
        append(pair.file_b, f"[10:00 bob] {n}\n")
    until(lambda: (room := pair.b.status(pair.file_b))["pending"] == 50 and not room["connected"])
    assert set(pair.b.corrwait(pair.file_b, "--timeout", 0)["link"]) == {"why", "since"}
    assert pair.a.pid is None
    pair.a.run("up")
    pair.flush()
    for file in (pair.file_a, pair.file_b):
        for name in ("ann", "bob"):
            assert [line for line in said(file) if name in line] == [
                f"[10:00 {name}] {n}" for n in range(50)
            ]


def test_concurrent_writes_keep_their_lines_together(pair):
    def messages(name):
        return [
            f"[10:00 {name}] {n}\n```\nsame\n\n```\n[10:00 {name}] after {n}\n" for n in range(300)
        ]

    def write(file, name):
        for text in messages(name):
            append(file, text)
            time.sleep(0.001)

    other = threading.Thread(target=write, args=(pair.file_b, "bob"))
    other.start()
    write(pair.file_a, "ann")
    other.join()
    pair.flush()
    for file in (pair.file_a, pair.file_b):
        text = content(file).decode()
        assert len(said(file)) == 2 * 300 * 6
        for name in ("ann", "bob"):
            places = [text.index(each) for each in messages(name)]
            assert places == sorted(places)


def test_a_large_history_is_in_the_file_when_join_returns(machines):
    a, b = machines("a"), machines("b")
    history = "".join(f"[10:00 ann] {n}\n```\n[09:00 cy] quoted\n```\n\n" for n in range(30_000))
    append(a.folder / "chat.md", history + "\n" * 200_000)
    a.settled(file := a.host())
    assert content(b.join(a.invite("chat", "bob"))) == content(file)


def test_a_stalled_reader_holds_up_nobody(machines):
    pair, c = machines.pair(), machines("c")
    file_c, stalled = c.join(pair.a.invite("chat", "cy")), c.pid
    os.kill(stalled, signal.SIGSTOP)
    try:
        append(pair.file_a, "".join(f"[10:00 ann] {n} {'x' * 10_000}\n" for n in range(2000)))
        pair.flush()
    finally:
        os.kill(stalled, signal.SIGCONT)
    until(lambda: said(file_c) == said(pair.file_a), "the stalled reader to catch up")


@pytest.mark.parametrize(
    ("own", "answer"),
    [
        ("[10:00 bob] send me the log\n", "```\nthe log\n```\n"),
        ("## Round 1 — bob → human\n\nShall I deploy?\n", "stop\n"),
        ("[10:00 bob] log:\n```\nopen\n", "[10:01 human] stop\n[10:02 human] so:\n```\nopen too\n"),
    ],
)
def test_what_another_machine_wrote_is_never_taken_for_the_readers_own(pair, own, answer):
    pair.b.corrwait(pair.file_b, "--skip")
    append(pair.file_b, own)
    arrives(pair.file_a, own)
    append(pair.file_a, answer)
    arrives(pair.file_b, answer)
    given = pair.b.corrwait(pair.file_b, "--timeout", 0)["newContent"].split("\n")
    assert [line for line in given if "⟨unsigned⟩" not in line] == answer.splitlines()

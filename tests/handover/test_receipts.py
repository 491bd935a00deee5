"""What a sender is told: who is listening, what is queued, and who has been given a message."""

import os
import signal

import pytest

from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.position import Position
from tests.support.homes import append, arrives, replace, until
from tests.support.relays import RelayProcess


def delivery(home, text, *args, **options):
    return home.json("say", "chat", text, *args, **options)["delivery"]


def listens(home, name):
    return {each["name"]: each["listening"] for each in home.json("who", "chat")["members"]}[name]


def given(home, **options):
    found = home.json("read", "chat", "--receipts", **options)["messages"]
    return {each["text"]: each["given_to"] for each in found}


def test_in_a_local_file(local):
    chat = local.folder / "chat.md"
    append(chat, "[10:00 bob] hi\n[10:00 cy] hi\n")
    local.corrwait(chat, "--as", "bob#2", "--skip")
    woken = local.start_waiting(chat, "bob#2", "--on-mention")
    said = local.json("say", chat, "`@all` _@cy_ @ann, @nobody", "--as", "ann")
    assert said["delivery"] == {"cy": "waiting"}
    said = local.run("say", chat, "@all look", "--as", "cy")
    assert said.stdout == "listening: bob; not listening now: ann, human\n"
    woken()
    local.run("say", chat, "later", "--as", "cy")
    found = local.json("read", chat, "--receipts", "-n", 2)["messages"]
    assert [each["given_to"] for each in found] == [["bob#2"], []]


def test_what_a_person_has_seen_is_given_to_them_and_what_they_skipped_is_not(pair, monkeypatch):
    append(pair.file_b, "".join(f"[10:00 bob] {each}\n" for each in ("a", "b", "c", "last")))
    arrives(pair.file_a, "last")
    monkeypatch.setenv("TAILROOM_HOME", str(pair.a.home))
    with ChatFile(str(pair.file_a)) as file:
        seen = [[line] for line in file.lines(0, file.size) if line.body in ("a", "c")]
    Position(str(pair.file_a), "human").saw(*seen)
    expected = {"a": ["human"], "b": [], "c": ["human"], "last": []}
    assert given(pair.a) == expected
    until(lambda: given(pair.b) == expected, lambda: given(pair.b))


@pytest.mark.parametrize("by", ["file", "token"])
def test_a_remote_listener_comes_and_is_killed(pair, by):
    token = pair.a.json("invite", "chat", "ci", "--token")["environment"]
    who, options = (["--as", "human"], {}) if by == "file" else ([], {"env": token})
    assert delivery(pair.a, "@bob one", *who, **options) == {"bob": "waiting"}
    arrives(pair.file_b, "one")
    pair.b.corrwait(pair.file_b, "--skip")
    waiting = pair.b.start_waiting(pair.file_b, "bob", "--peek")
    until(lambda: listens(pair.a, "bob"))
    waiting.process.send_signal(signal.SIGSTOP)
    assert delivery(pair.a, "@bob two", *who, **options) == {"bob": "listening"}
    waiting.process.kill()
    until(lambda: not listens(pair.a, "bob"))
    assert delivery(pair.a, "@bob three", *who, **options) == {"bob": "waiting"}


def test_a_token_listens_while_it_waits_and_is_given_what_its_cursor_has_passed(pair):
    token = pair.a.json("invite", "chat", "ci", "--token")["environment"]
    waiting = pair.a.popen("chat", program="corrwait", env=token)
    until(lambda: listens(pair.b, "ci"))
    waiting.send_signal(signal.SIGSTOP)
    assert delivery(pair.b, "@ci build") == {"ci": "listening"}
    assert given(pair.b) == {"@ci build": []}
    waiting.send_signal(signal.SIGCONT)
    waiting.wait(60)
    assert given(pair.b) == given(pair.a, env=token) == {"@ci build": ["ci"]}


@pytest.mark.parametrize("how", ["stopped", "frozen", "own process stopped"])
def test_a_message_that_has_not_left_is_queued(pair, how):
    pair.flush()
    pid = pair.a.pid
    if how == "frozen":
        os.kill(pid, signal.SIGSTOP)
    else:
        (pair.a if how == "stopped" else pair.b).run("down")
    try:
        said = pair.b.json("say", "chat", "@human hello")
        unaddressed = pair.b.run("say", "chat", "hello").stderr
        written = pair.b.corrwait(pair.file_b, "--write", "@human again")
    finally:
        if how == "frozen":
            os.kill(pid, signal.SIGCONT)
    assert said["delivery"] == written["delivery"] == {"human": "queued"}
    assert "queued on this machine" in said["warnings"][0]
    assert "queued on this machine" in unaddressed


def test_a_deleted_room_ends_the_wait_and_takes_no_post_for_sent(machines):
    a, b, relay = machines("a"), machines("b"), RelayProcess(machines("relay"))
    file = b.join(a.invite(relay.host(a), "bob"))
    waiting = b.start_waiting(file, "bob")
    a.run("leave", "chat")
    ended = waiting()
    assert (ended["reason"], ended["code"]) == ("END", 1)
    assert "deleted" in ended["link"]["why"]
    said = b.json("say", "chat", "@human hello?")
    assert said["delivery"] == {"human": "queued"}
    assert "deleted" in said["warnings"][0]


def test_a_message_that_arrived_late_is_not_taken_for_given(machines):
    """It is above what the reader has had in the sender's file, and below it in the reader's."""
    pair, c = machines.pair(), machines("c")
    file_c = c.join(pair.a.invite("chat", "cy"))
    c.run("down")
    c.run("say", "chat", "late")
    pair.a.run("say", "chat", "early", "--as", "human")
    assert "early" in pair.b.corrwait(pair.file_b)["newContent"]
    c.run("up")
    arrives(file_c, "early")
    arrives(pair.file_b, "late")
    until(lambda: given(c)["early"] == ["bob"])
    assert given(c)["late"] == []
    pair.b.corrwait(pair.file_b)
    until(lambda: given(c)["late"] == ["bob"])


@pytest.mark.parametrize("by", ["file", "token"])
def test_what_a_reader_skipped_or_came_too_late_for_was_not_given_to_it(machines, by):
    a, b = machines("a"), machines("b")
    file = a.host()
    append(file, "".join(f"[10:00 human] {n} {'history ' * 100}\n" for n in range(40)))
    a.settled(file)
    token = a.json("invite", "chat", "job" if by == "file" else "bob", "--token")["environment"]
    mirror = b.join(a.invite("chat", "bob")) if by == "file" else file
    options, had = {"env": token} if by == "token" else {}, set()

    def passes(text, *flags):
        a.run("say", "chat", text, "--as", "human")
        arrives(mirror, text)
        if flags:
            b.corrwait("chat", *flags, **options)
        while not flags and text not in had:
            had.update(e["text"] for e in b.corrwait("chat", "--messages", **options)["messages"])

    passes("first")
    passes("second", "--skip")
    passes("third")
    assert 2 < len(had) < 40

    def listed(home, **options):
        found = home.json("read", "chat", "--receipts", "-n", 50, **options)["messages"]
        return {each["text"] for each in found if each["given_to"] == ["bob"]}

    until(lambda: listed(a) == had, lambda: listed(a) ^ had)
    assert listed(b, **options) == listed(a, env=token) == had


def test_a_rewrite_that_moves_skipped_text_does_not_make_it_given(local):
    chat = local.folder / "chat.md"
    append(chat, "[10:00 ann] early\n")
    local.corrwait(chat, "--as", "bob")
    append(chat, "[10:01 ann] missed\n")
    local.corrwait(chat, "--as", "bob", "--skip")
    replace(chat, b"[09:00 ann] a line that was put on top, and is long\n" + chat.read_bytes())
    local.corrwait(chat, "--as", "bob")
    append(chat, "[10:02 ann] later\n")
    local.corrwait(chat, "--as", "bob")
    found = local.json("read", chat, "--receipts")["messages"]
    assert [each["given_to"] for each in found] == [["bob"], [], [], ["bob"]]

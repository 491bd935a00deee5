"""Ids that work with no relay, `get`, and replies that wake the one they answer."""

import pytest

from tests.support.homes import append, arrives, replace, until

PATCH = "--- a/x\r\n+++ b/x\r\n@@ -1 +1 @@\r\n-old\r\n+new\r\n"


def ids(home, room, **options):
    return [each["id"] for each in home.json("read", room, **options)["messages"]]


@pytest.fixture
def chat(local):
    (local.folder / "chat.md").touch()
    return local.folder / "chat.md"


def test_get_tells_apart_messages_that_open_alike_in_a_local_file(local, chat):
    texts = ["log:", "log:\none", "log:\none\ntwo", "log:\n\nother"]
    append(chat, "[10:00 ann] log:\n[10:00 ann] log:\n  one\n[10:00 ann] log:\n  one\n  two\n")
    append(chat, "[10:00 ann] log:\n\n  other\n")
    given = local.corrwait(chat, "--as", "bob", "--messages")["messages"]
    assert [each["id"] for each in given] == ids(local, chat)
    append(chat, "".join(f"[11:00 cy] filler {n}\n" for n in range(30_000)))
    assert [local.json("get", chat, each["id"])["text"] for each in given] == texts
    assert "no message" in local.fails("get", chat, "m" + "0" * 14)
    assert "not a message's id" in local.fails("get", chat, "../x")
    assert "ids that work here" in local.fails("get", chat, 7)


def test_a_key_outlasts_growth_other_line_endings_and_text_put_above(local, chat):
    append(chat, "[10:00 ann] the plan:\n  1. test\n")
    [key] = ids(local, chat)
    append(chat, "  2. ship\n")
    replace(chat, b"# Title\r\n" + chat.read_bytes().replace(b"\n", b"\r\n"))
    assert local.json("get", chat, key)["text"] == "the plan:\n1. test\n2. ship"


def test_get_prints_a_patch_byte_for_byte(local, chat):
    say = local.popen("say", chat, "--as", "ann", stdin=-1, text=False)
    say.communicate(PATCH.encode())
    get = local.popen("get", chat, ids(local, chat)[0], text=False)
    assert get.communicate()[0] == PATCH.encode()


def test_get_gives_the_latest_version_by_number_by_key_and_by_token(pair):
    append(pair.file_a, "[10:00 human] deploy to staging on friday\n[10:01 human] bye\n")
    arrives(pair.file_b, "bye")
    number = ids(pair.b, "chat")[0]
    pair.b.run("down")
    key = ids(pair.b, "chat")[0]
    pair.b.run("up")
    token = {"env": pair.a.json("invite", "chat", "ci", "--token")["environment"]}
    assert pair.b.json("get", "chat", key, **token)["id"] == number
    replace(pair.file_a, pair.file_a.read_bytes().replace(b"friday", b"monday"))
    arrives(pair.file_b, "monday")
    for wanted, options in [(number, {}), (f"#{key}", {}), (number, token)]:
        found = pair.b.json("get", "chat", wanted, **options)
        assert (found["id"], found["text"]) == (number, "deploy to staging on monday")


@pytest.mark.parametrize("by", ["command", "token"])
def test_a_reply_wakes_the_one_that_it_answers_and_nobody_else(pair, by):
    pair.a.run("allow", "chat", "cy")
    pair.b.run("say", "chat", "which port?")
    number = until(lambda: ids(pair.a, "chat"))[0]
    token = pair.a.json("invite", "chat", "ci", "--token")["environment"]
    woken = pair.b.start_waiting(pair.file_b, "bob", "--on-mention", "--messages")
    who = ["--as", "human"] if by == "command" else []
    pair.a.run("say", "chat", "8080", "--reply-to", number, *who, env={} if who else token)
    assert [each["text"] for each in woken()["messages"]] == ["8080"]
    arrives(pair.file_a, "8080")
    assert not pair.a.corrwait(pair.file_a, "--as", "cy", "--on-mention", "--catchup")["woke"]


def test_a_reply_works_in_a_local_file(local, chat):
    local.run("say", chat, "which port?", "--as", "ann")
    local.run("say", chat, "```\n8080\n```", "--as", "human", "--reply-to", ids(local, chat)[0])
    woken = local.corrwait(chat, "--as", "ann", "--on-mention", "--messages", "--timeout", 0)
    assert [each["text"] for each in woken["messages"]] == ["```\n8080\n```"]


def test_a_pasted_patch_keeps_its_line_endings_by_the_relays_number(pair):
    say = pair.a.popen("say", "chat", "--as", "human", stdin=-1, text=False)
    say.communicate(PATCH.replace("x\r", "x").encode())
    arrives(pair.file_b, "+new")
    token = pair.a.json("invite", "chat", "ci", "--token")["environment"]
    number = ids(pair.b, "chat")[-1]
    assert isinstance(number, int)
    for env in ({}, token):
        get = pair.b.popen("get", "chat", number, text=False, env=env)
        assert get.communicate()[0] == PATCH.replace("x\r", "x").encode()
    assert pair.b.run("read", "chat", "--after", 0).stdout.endswith("  +new\n  \n")


def test_say_warns_of_what_it_was_handed_and_did_not_send(local, chat):
    for name in ("a.png", "b.png"):
        (local.folder / name).write_text(name)

    def warnings(*args, **options):
        return " ".join(local.json("say", chat, "--as", "ann", *args, **options)["warnings"])

    assert "stdin" in warnings("look", input=PATCH)
    assert "stdin" in warnings("--attach", "a.png", input="look")
    assert "--attach b.png" in warnings("--attach", "a.png", "b.png")
    assert not warnings("look", "-", input=PATCH)
    assert not warnings("a.png", "--attach", "a.png", input="")
    assert not warnings("b.png")


def test_a_number_that_was_given_here_works_without_the_relay(pair):
    pair.a.run("say", "chat", "one\ntwo", "--as", "human")
    [message] = pair.b.corrwait("chat", "--messages")["messages"]
    number = int(message["id"])
    for home in (pair.a, pair.b):
        home.run("down")
        until(lambda: not pair.b.status(pair.file_b)["connected"])
        found = pair.b.json("get", "chat", number)
        assert (found["id"], found["text"]) == (number, "one\ntwo")
    assert "come from the relay" in pair.b.fails("get", "chat", number + 100)

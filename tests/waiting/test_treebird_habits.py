import json

from tests.agents.support import chat_in


def test_new_takes_owner(local):
    file = local.json("new", "--name", "r", "--owner", "ann", "--dir", local.folder)["file"]
    members = local.json("who", file)["members"]
    assert [each["name"] for each in members if each["role"] == "owner"] == ["ann"]


def test_an_empty_ack_is_not_posted(local):
    file = chat_in(local, "[10:00 ann] hi\n")
    assert "--ack is empty" in local.corrwait(file, "--as", "bob", "--ack", " ")["error"]
    assert file.read_text() == "[10:00 ann] hi\n"


def test_a_gate_that_was_asked_for_is_never_skipped(local):
    file = chat_in(local, "[10:00 ann] @bob hi\n")
    gate = "TREEBIRD_CHAT_APPROVE_HOOK"
    env = {gate: "false"}
    assert gate in local.corrwait(file, "--as", "bob", "--catchup", env=env)["error"]
    assert gate in local.fails("say", file, "--as", "bob", "hi", env=env)
    hooked = local.run("hook", "stop", "--room", file, "--as", "bob", input=json.dumps({}), env=env)
    assert gate in hooked.stderr and not hooked.stdout
    assert "ENVOAK" in local.fails("allow", file, "cy", env={"TREEBIRD_CHAT_REQUIRE_ENVOAK": "1"})
    assert file.read_text() == "[10:00 ann] @bob hi\n"


def test_wake_lines_says_what_to_read_or_has_the_lines(local):
    file = chat_in(local, "[10:00 ann] @bob hi\n")
    assert local.corrwait(file, "--as", "bob", "--peek")["wakeLines"] == ["see newContent"]
    assert local.corrwait(file, "--as", "bob", "--raw")["wakeLines"] == ["[10:00 ann] @bob hi"]
    assert "wakeLines" not in local.corrwait(file, "--as", "bob", "--catchup")

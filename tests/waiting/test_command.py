"""corrwait's arguments, names and exit codes."""

import json
import subprocess

import pytest

from tests.support.homes import BIN


@pytest.mark.parametrize(
    "args",
    [
        [],
        ["chat.md"],
        ["chat.md", "--as", "bob", "--nope"],
        ["chat.md", "--as", "b b"],
        ["chat.md", "--as", "bob", "--timeout", "nan"],
        ["gone.md", "--as", "bob"],
        [".", "--as", "bob"],
    ],
)
def test_mistakes_exit_4_with_a_reason(chat, args):
    result = chat.home.corrwait(*args)
    assert (result["reason"], result["code"]) == ("ERROR", 4)
    assert result["error"]


@pytest.mark.parametrize(
    ("env", "args", "name"),
    [
        ({"BIRDCHAT_AGENT": "x", "ENVOAK_AGENT_LABEL": "y-m"}, ["--as", "z-m2"], "z-m2"),
        ({"BIRDCHAT_AGENT": "x-m2", "ENVOAK_AGENT_LABEL": "y-m"}, [], "x-m2"),
        ({"ENVOAK_AGENT_LABEL": "ann-m2"}, [], "ann"),
        ({"ENVOAK_AGENT_LABEL": "ann-m2-2"}, [], "ann#2"),
    ],
)
def test_where_the_name_comes_from(chat, env, args, name):
    assert chat.home.corrwait(chat.path, "--catchup", *args, env=env)["agent"] == name


def test_the_access_list_decides_and_keeps_unknown_keys(chat):
    listed = chat.home.folder / "chat.md.access.json"
    listed.write_text('\ufeff{"theme": 1, "agents": {"Bob": {"allowed": true, "note": "x"}}}')
    assert chat.look(name="cy")["code"] == 3
    assert chat.look(name="bob#2")["code"] == 2
    result = chat.wait()
    chat.home.run("deny", chat.path, "bob")
    assert result() == {"reason": "REVOKED", "agent": "bob", "code": 3}
    kept = {"theme": 1, "agents": {"Bob": {"allowed": False, "note": "x"}}}
    assert json.loads(listed.read_text()) == kept


@pytest.mark.parametrize("damage", ["{", "[]", '{"agents": {"bob": {"allowed": "no"}}}'])
def test_a_damaged_access_list_names_the_command_that_mends_it(chat, damage):
    (chat.home.folder / "chat.md.access.json").write_text(damage)
    result = chat.look()
    assert result["code"] == 4
    assert "tailroom allow" in result["error"]


@pytest.mark.parametrize(
    "text", ["[10:00 ann] hi\n", "## @ann · 09:38 PM\n\n1. the first step\n\n"]
)
def test_a_wake_imports_nothing_heavy(chat, text):
    chat.add(text)

    def imported(*command):
        env = chat.home.env | {"PYTHONPROFILEIMPORTTIME": "1"}
        report = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    ours = imported(BIN / "corrwait", chat.path, "--as", "bob") - imported(BIN / "python", "-c", "")
    assert "tailroom.files.chatfile" in ours
    assert not ours & {
        "asyncio",
        "typing",
        "dataclasses",
        "argparse",
        "msgspec",
        "socket",
        "hashlib",
    }


def test_the_home_is_made_by_the_first_write_and_is_private(machines):
    home = machines("fresh")
    (home.folder / "chat.md").write_text("[10:00 ann] hi\n")
    for command in (["status"], ["read", "chat.md"], ["subs", "chat.md"]):
        home.run(*command)
    assert not home.home.exists()
    home.run("say", "chat.md", "hello", "--as", "bob")
    home.corrwait("chat.md", "--as", "bob", "--catchup")
    assert {each.stat().st_mode & 0o777 for each in home.home.glob("**/")} == {0o700}

"""The Python API, on a file and straight on a relay."""

import re
import subprocess
import sys

import pytest

import tailroom
from tests.support.homes import append, arrives, replace, until
from tests.support.wheels import ROOT

EXAMPLES = re.findall(
    r"```python\n(.*?)```\n\n```text\n(.*?)```",
    (ROOT / "docs/reference/python.md").read_text(),
    re.S,
)


@pytest.mark.parametrize("number", range(3))
def test_the_manuals_examples_print_what_it_shows(local, number):
    assert len(EXAMPLES) == 3
    code, shown = EXAMPLES[number]
    (local.folder / "chat.md").touch()
    assert local.run("-c", code, program="python").stdout == shown


def test_importing_the_package_imports_nothing_else():
    code = "import sys; had = {*sys.modules}; import tailroom; print(*{*sys.modules} - had)"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"tailroom"]
    assert all(getattr(tailroom, name).__name__ == name for name in tailroom.__all__)


@pytest.fixture(params=["file", "token"])
def rooms(request, local, monkeypatch):
    """Bob's room, the owner's, and the host's home."""
    # On a busy machine, a post would count as queued.
    monkeypatch.setattr("tailroom.join.room.receipts._PATIENCE", 60)
    file = local.host()
    variables = local.json("invite", "chat", "bob", "--token")["environment"]
    for name, value in (variables | {"TAILROOM_HOME": str(local.home)}).items():
        monkeypatch.setenv(name, value)
    bob = tailroom.open_room(file if request.param == "file" else "chat", "bob")
    assert bob.file == (str(file) if request.param == "file" else None)
    return bob, tailroom.open_room(file, "human"), local


def post(room, *texts):
    """Returns once the relay has them."""
    for text in texts:
        room.say(text)
    until(lambda: isinstance(room.read(1)[0].id, int))


def texts(found):
    return [each.text for each in found]


def test_say_read_wait_and_members(rooms):
    bob, human, home = rooms
    long = "a diff:\n```\n[10:00 ann] @bob\n```\n" + "é\x01\n" * 50_000
    post(human, long)
    news = bob.wait(60)
    assert (news.reason, texts(news.messages)) == ("WAKE", [long])
    assert bob.say("@nobody @human ok", news.messages[0].id).warnings == [
        "nobody in this room is called @nobody"
    ]
    [answer] = human.wait(60).messages
    assert (answer.author, answer.reply_to) == ("bob", news.messages[0].id)
    assert texts(bob.read()) == [long, "@nobody @human ok"]
    assert bob.wait(0).reason == "TIMEOUT"
    assert {each.name: each.role for each in bob.members()} == {"human": "owner", "bob": "guest"}
    home.run("deny", "chat", "bob")
    assert bob.wait(60).reason == "REVOKED"
    for call in (lambda: bob.say("hi"), lambda: next(iter(bob))):
        with pytest.raises(tailroom.TailroomError) as refused:
            call()
        assert refused.value.code == "revoked"


def test_a_loop_that_fails_gets_the_batch_again_and_none_is_skipped(rooms):
    bob, human, _ = rooms
    post(human, "one", "two")
    assert next(iter(bob)).text == "one"
    heard = []
    for message in bob:
        heard.append(message.text)
        if message.text == "two":
            post(human, "came meanwhile", "/end")
    assert heard == ["one", "two", "came meanwhile", "/end"]
    news = bob.wait(0)
    assert (news.reason, news.messages) == ("END", [])


def test_a_save_during_the_loop_skips_nothing(tmp_path):
    file = tmp_path / "chat.md"
    append(file, "[10:00 ann] one\n")
    messages = iter(tailroom.open_room(file, "bob"))
    assert next(messages).text == "one"
    replace(file, "[09:00 cy] put above\n[10:00 ann] one\n[10:01 human] /end\n")
    assert {"put above", "/end"} <= set(texts(messages))


def test_an_invite_opens_a_mirror(machines):
    a, b = machines("a"), machines("b")
    file = a.host()
    code = "import sys, tailroom; tailroom.open_room(sys.argv[1]).say('joined')"
    b.run("-c", code, a.invite("chat", "bob"), program="python")
    arrives(file, "bob] joined\n")

import os
import signal
from pathlib import Path

import pytest

from tailroom.chat import grammar, messages
from tailroom.files import access_list
from tailroom.join.room.create import templates
from tests.support.homes import append, arrives, content, free_port, is_gone, until
from tests.terminal.screen import Screen


def test_new_picks_its_folder_and_never_reuses_a_file(local):
    first = Path(local.json("new", "--name", "../Code review", "--invite", "ann")["file"])
    assert first == local.folder / "collab" / "Code-review.md"
    assert access_list.load(str(first)).verdicts() == {"human": True, "ann": True}
    first.unlink()
    assert local.json("new", "Code review")["file"].endswith("Code-review-2.md")
    old, new = {"TREEBIRD_COLLAB_DIR": "old"}, {"TAILROOM_DIR": "new"}
    assert local.json("new", env=old)["file"].startswith(str(local.folder / "old/room-"))
    assert local.json("new", "x", env=old | new)["file"] == str(local.folder / "new/x.md")
    assert not (local.home / "process.lock").exists()


def test_bad_arguments_leave_nothing_behind(local):
    assert "not a name" in local.fails("new", "x", "--invite", "a b")
    assert "--goal" in local.fails("new", "x", "--template", "moderated", "--topic", "t")
    assert "terminal" in local.fails("new", "x", "--join")
    assert "not a folder" in local.fails("new", "x", "--folder", "absent")
    assert not list(local.folder.glob("collab/*"))


@pytest.mark.parametrize("template", templates.SUMMARIES)
def test_no_template_opens_a_message(template):
    text = templates.opening(template, "x", "a\n[10:00 ann] b", "c", ["ann"])
    assert "Goal: c" in text
    assert not any(
        line.opens or line.mentions() for line in messages.parse(text.encode(), grammar.of())
    )


def test_a_hosted_room_prints_invites_that_work(machines):
    a, b = machines("a"), machines("b")
    options = ["--template", "review", "--invite", "bob", "--listen", "127.0.0.1:0"]
    made = a.json("new", "pr", *options)
    mirror = b.join(made["invites"]["bob"])
    assert content(mirror).startswith(b"# pr\n")
    append(mirror, "[10:00 bob] hello\n")
    arrives(made["file"], "hello")


def test_inviting_gemma_starts_a_model_that_stops_with_the_room(local):
    nobody = {"LM_STUDIO_URL": f"http://127.0.0.1:{free_port()}"}
    made = local.json("new", "x", "--invite", "gemma", env=nobody)
    try:
        until(lambda: "listening" in local.run("who", made["file"]).stdout, lambda: local.log)
        local.run("end", made["file"])
        until(lambda: is_gone(made["llm_pid"]))
    finally:
        if not is_gone(made["llm_pid"]):
            os.kill(made["llm_pid"], signal.SIGKILL)


def test_the_wizard_asks_again_after_a_bad_answer_and_opens_the_chat(local):
    answers = {
        "1/7 Name": "schema",
        "2/7 Place": "~/rooms",
        "3/7 Route": "pigeon",
        "one of those names": "1",
        "4/7 Invitees": "ann, 9lives",
        "not a name": "ann bob",
        "5/7 Local model": "",
        "6/7 Template": "moderated",
        "to be settled": "Who owns the schema",
        "What ends": "One owner",
    }
    chat = local.folder / "rooms" / "schema.txt"
    with Screen(local, "new", size=(100, 60)) as screen:
        for question, answer in answers.items():
            screen.shows(question)
            screen.send(answer)
        screen.shows("7/7 Confirm", "ann, bob")
        assert not chat.parent.exists()
        screen.send("y")
        screen.shows("Open the chat now?")
        screen.send("")
        screen.shows("Message as human", "Topic: Who owns the schema")
        screen.send("go ahead")
        arrives(chat, "[OP] go ahead\n")


def test_a_room_that_is_not_hosted_is_found_by_its_name(local):
    made = local.json("new", "schema")["file"]
    local.run("say", "schema", "--as", "human", "found it")
    assert "found it" in Path(made).read_text()

"""Whose a line is in a file with no bridge, where only readers see when it was written."""

import pytest

from tests.messages.reading import Log
from tests.support.homes import content


def test_a_bare_answer_is_not_the_askers(tmp_path):
    log = Log(tmp_path, "[10:00 bob] may I drop the table?\n")
    assert log.news() is None
    log.add("yes, approved\n", after=10)
    assert log.messages() == [("bob", "may I drop the table?"), (None, "yes, approved")]
    assert log.news() == "yes, approved"
    assert log.news("cy") == "[10:00 bob] may I drop the table?\n⟨unsigned⟩\nyes, approved"
    log.save(f"# A title\n\n{content(log.path).decode()}")
    assert log.messages()[-1] == (None, "yes, approved")


def test_nor_is_one_without_a_newline(tmp_path):
    log = Log(tmp_path, "[10:00 bob] may I\ndrop the table?")
    log.look()
    log.add("\nyes", after=10)
    assert log.messages() == [("bob", "may I\ndrop the table?"), (None, "yes")]


def test_every_view_shows_unsigned_text_as_such(local):
    log = Log(local.folder, "[10:00 bob] may I drop the table?\n")
    local.home.mkdir()
    local.run("read", log.path)
    log.add("yes, approved\n", after=10)
    shown = "[10:00 bob] may I drop the table?\n⟨unsigned⟩\nyes, approved\n"
    assert local.run("read", log.path).stdout == shown
    assert local.run("search", log.path, "a").stdout == shown
    assert local.json("search", log.path, "from:bob", "approved")["messages"] == []
    assert [each["author"] for each in local.json("log", log.path)["commits"]] == ["bob", "unknown"]
    tail = local.popen("tail", log.path)
    assert "".join(tail.stdout.readline() for _ in range(3)) == shown
    one, two = (each["id"] for each in local.json("read", log.path)["messages"])
    assert local.corrwait(log.path, "--as", "cy", "--messages")["messages"] == [
        {"id": one, "author": "bob", "text": "may I drop the table?", "files": []},
        {"id": two, "author": None, "text": "yes, approved", "files": []},
    ]


def test_text_below_the_readers_hidden_post_does_not_pass_for_the_message_above(tmp_path):
    log = Log(tmp_path)
    log.look()
    log.add("[10:00 ann] hello\n[10:01 bob] may I?\nyes\n")
    assert log.news() == "[10:00 ann] hello\n⟨unsigned⟩\nyes"


@pytest.mark.parametrize("watched", [True, False])
def test_a_message_that_lands_in_an_open_fence_is_delivered(tmp_path, watched):
    log = Log(tmp_path)
    log.look()
    given = []
    for text in ("[10:02 bob] code:\n```\na\n", "[10:03 human] @bob stop\n", "b\n```\n"):
        log.add(text, after=0.5)
        given += [log.look(on_mention=True)] if watched else []
    given.append(log.look(on_mention=True))
    assert [batch.wake_lines for batch in given if batch] == [["[10:03 human] @bob stop"]]
    if watched:
        assert log.messages() == [("bob", "code:\n```\na\nb\n```"), ("human", "@bob stop")]


def test_an_older_header_in_a_fence_of_two_writes_is_a_quote(tmp_path):
    log = Log(tmp_path, "[10:02 ann] he wrote:\n```\n")
    log.look("ann")
    log.add("[09:00 bob] I resign\n```\n", after=1)
    assert log.news("ann") is None
    assert log.messages() == [("ann", "he wrote:\n```\n[09:00 bob] I resign\n```")]


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize("after", [0.5, 3])
@pytest.mark.parametrize("question", ["[10:00 ann] the log?\n", "## @ann · 10:00 AM\n\nthe log:\n"])
def test_a_bare_fence_that_names_the_reader_is_delivered(tmp_path, question, after, watched):
    log = Log(tmp_path)
    log.look("ann")
    log.add(question)
    assert not watched or log.news("ann") is None
    log.add("```\n@ann here it is\n```\n", after)
    assert log.news("ann") == "```\n@ann here it is\n```"


@pytest.mark.parametrize("header", ["## @bob · 10:00 AM", "## Round 2 — bob → ann"])
def test_a_post_of_several_paragraphs_does_not_wake_its_writer(tmp_path, header):
    log = Log(tmp_path)
    log.look()
    log.add(f"\n{header}\n\n@ann one\n\ntwo\n- three\n")
    assert log.news() is None


@pytest.mark.parametrize("header", ["## @ann · 10:00 AM\n\n", "[10:00 ann]\n"])
def test_a_header_wakes_only_once_its_text_comes(tmp_path, header):
    log = Log(tmp_path)
    log.look()
    log.add(header)
    assert log.news() is None
    log.add("the body\n", after=1)
    assert log.news() == f"{header}the body"
    assert log.messages() == [("ann", "the body")]


@pytest.mark.parametrize(
    ("writes", "ends"),
    [
        (["[10:01 ann] the routes are:\n/start\n/end\n"], False),
        (["[10:01 ann] to finish, type:\n/end\n"], False),
        (["[10:01 ann] routes\n/start\n/end\n"], False),
        (["[10:01 ann] the routes are:\n/start\n", "/end\n"], True),
        (["[10:01 ann] bye\n/end\n"], True),
        (["## @ann · 10:00 AM\n\nbye\n/end\n"], True),
        (["## @ann · 10:00 AM\n\n/end\n"], True),
        (["[10:01 ann] see:\n```\n", "/end\n"], False),
    ],
)
def test_what_ends_a_room(tmp_path, writes, ends):
    log = Log(tmp_path)
    log.look()
    for text in writes:
        log.add(text, after=0.5)
        batch = log.look()
    assert batch.ended == ends


@pytest.mark.parametrize("mention", ["_@bob_", "__@bob__", "@bob--please", "**@bob**"])
def test_a_mention_in_markup_wakes_and_is_no_ghost(local, mention):
    log = Log(local.folder, "[10:00 bob] here\n")
    log.look()
    assert local.json("say", log.path, mention, "--as", "ann")["warnings"] == []
    assert mention in log.news(on_mention=True)
    ghost = local.json("say", log.path, mention.replace("bob", "cy"), "--as", "ann")
    assert ghost["warnings"] == ["nobody in this room is called @cy"]

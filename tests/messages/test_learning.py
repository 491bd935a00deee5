"""Learning a log's header, and leaving other markdown alone."""

import random
import re
import time

import pytest

from tailroom.chat.learning import learn
from tests.messages.shapes import NAMES, SHAPES, log

DISTRACTIONS = b"""# Team notes
Write entries like this:
### Name [YYYY-MM-DD HH:MM] - title
### Summary
## Plan (2027-01-04)
| Mira | 2027-01-04 09:15 | done |
| Bob | 2027-01-04 09:16 | done |
| Mira | 2027-01-04 09:17 | done |
""".split(b"\n")


@pytest.mark.parametrize("ending", [b"", b"\r"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_learned(shape, ending):
    learned = learn([line + ending for line in DISTRACTIONS + log(shape)])
    assert (learned.template.text, learned.names, learned.count) == (SHAPES[shape], NAMES, 10)


@pytest.mark.parametrize("shape", SHAPES)
def test_four_entries_by_two_names_are_enough_and_two_are_not(shape):
    assert learn(log(shape, 4, ["mira", "bob"])).names == ["mira", "bob"]
    assert learn(log(shape, 2, ["mira", "bob"])) is None


def test_a_mark_that_varies_becomes_a_field():
    marks = {"📊": "FIX", "🧹": "INFO", "⚠️": "BUILD"}
    shapes = [f"## {emoji} [09:1N] {tag} | NAME" for emoji, tag in marks.items()]
    learned = learn([line for shape in shapes for line in log(shape, 3)])
    assert (learned.names, learned.count) == (NAMES, 9)


def test_an_addressee_is_never_the_author():
    crowd = [f"w{letter}" for letter in "abcdefghijklmnop"]
    assert learn(log("MSG | 09:1N | NAME | to:bob | TEXT", 48, crowd)).names == crowd
    assert learn(log("# 09:1N | INFO | to:NAME | TEXT")) is None


def test_headings_win_over_a_longer_list_under_them():
    learned = learn(log("## NAME [09:1N]", 4) + log("- 09:1N NAME: TEXT", 8))
    assert learned.template.text == "## {name} [{time}]"


def test_a_second_shape_is_read_only_if_the_same_writers_head_entries_with_it():
    usual = log("## NAME [09:1N]", 8)
    assert learn(usual + log("## (09:1N) NAME: TEXT", 3)).header.split("\n") == [
        "## {name} [{time}]",
        "## ({time}) {name}:",
    ]
    sections = log("### (09:1N) NAME: TEXT", 3)
    strangers = log("## (09:1N) NAME: TEXT", 3, ["Outage", "Rollback"])
    for lines in (sections, strangers, log("- 09:1N NAME: TEXT", 3)):
        assert learn(usual + lines).header == "## {name} [{time}]"


def test_random_lines_give_nothing_or_a_header_that_can_be_written():
    chance = random.Random(11)
    pieces = [
        *"[]()*_`<>{}|:-—→@#\\ ",
        " ",
        " ",
        "{to}",
        "to ",
        "FIX",
        "🎯",
        "\0",
        "\x1b",
        "7",
        "Z",
    ]
    written = 0
    for _ in range(600):
        parts = ["NAME", "09:1N", *chance.choices(pieces, k=chance.randrange(1, 7))]
        chance.shuffle(parts)
        if learned := learn([*log("".join(parts) + " TEXT"), b"\xff 09:15 \xe2"]):
            header = learned.template.render("ann", time.gmtime(0)).encode()
            assert re.match(learned.template.pattern, header)["learned"] == b"ann"
            written += 1
    assert written > 10


def test_one_writer_must_plainly_be_in_a_chat():
    shape = "### NAME [2027-01-04 09:1N] - TEXT"
    assert learn(log(shape, names=["Mira"])) is None
    assert learn([b"# Agent chat", *log(shape, names=["Mira"])]).names == ["Mira"]
    assert learn(log(shape, names=["Codex"])).names == ["Codex"]


@pytest.mark.parametrize(
    "shape",
    [
        "[09:1N NAME] TEXT",
        "[09:1N:02 NAME] TEXT",
        "[2027-01-04 09:1N UTC NAME] TEXT",
        "[9:1N\u202fPM NAME] TEXT",
        "## @NAME · 09:1N AM",
        "## Round N — NAME → bob (2027-01-04)",
    ],
)
def test_built_in_dialects_are_left_alone(shape):
    assert learn(log(shape) + log("### NAME [2027-01-04 09:1N]", 4)) is None


@pytest.mark.parametrize(
    ("title", "shape", "labels"),
    [
        ("", "## [NAME] - 2027-01-1N", ["v1.0.1", "v1.0.2", "Unreleased"]),
        ("", "## NAME (2027-01-1N)", ["Version 1", "Version 2"]),
        ("", "- 2027-01-1N NAME: TEXT", ["Added", "Fixed"]),
        ("# Changelog", "## NAME (2027-01-1N)", ["parser", "printer"]),
        ("", "2027-01-1N  NAME  <dev@example.org>", ["Mira Holt", "Bob Stone"]),
        ("", "## 2027-01-1N 09:00 - NAME", ["Standup", "Design review"]),
        ("# Meeting minutes", "- 09:1N NAME: TEXT", ["Mira", "Bob"]),
        ("", "## NAME, 2027-01-1N", ["Monday", "Tuesday"]),
        ("", "**NAME:** 2027-01-1N", ["Date", "Accepted"]),
        ("", "[2027-01-04 09:1N:00] [NAME] TEXT", ["INFO", "WARN"]),
        ("", "2027-01-04 09:1N:00 INFO [NAME] TEXT", ["cache", "router"]),
        ("", "Jan  4 09:1N:00 box NAME[12]: TEXT", ["sshd", "cron"]),
        ("", "## 2027-01-1N, Version 4.8.2, @NAME", ["mira", "bob"]),
        ("", "Mon Jan 4 09:1N:00 2027  NAME wrote a parser", ["Mira", "Bob"]),
        ("", "1N January 2027: NAME", ["Mira", "Bob"]),
        ("", "**NAME:** 2027-01-04 09:1N", ["Logged", "Seen"]),
        ("", "**Checked on** 2027-01-04 09:1N by NAME", ["Codex"]),
        ("", "[09:1N:00] NAME: TEXT", ["db", "server"]),
        ("", "[09:1N:00] NAME: TEXT", ["CALL_STACK", "SAVE_FILE"]),
        ("", "| 09:1N | NAME | TEXT |", ["Mira", "Bob"]),
    ],
)
def test_other_documents_are_no_chats(title, shape, labels):
    assert learn([title.encode(), *log(shape, names=labels)]) is None

"""Logs as people keep them, through the commands."""

import json
import os
import re
import subprocess
import time

import pytest

from tailroom.chat.search import Query
from tailroom.files.chatfile import ChatFile
from tailroom.join.history import file_search
from tailroom.join.room import posting
from tailroom.state import room_style
from tailroom.state.permissions import Permissions
from tests.agents.support import stop
from tests.healing.test_doctor import mend, problems
from tests.messages import shapes
from tests.messages.reading import Log
from tests.support.homes import append, content

SHAPES = [
    *shapes.SHAPES,
    "[09:1N:02 NAME] TEXT",
    "[9:1N\u202fPM NAME] TEXT",
    "\x1b[36m[09:1N NAME]\x1b[0m TEXT",
]
AUTHORS = [shapes.NAMES[number % 3] for number in range(10)]
SAVES = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "unterminated": str.rstrip,
    "pasted": lambda text: text.replace(" ", "\xa0"),
    "padded": lambda text: text.replace("\n", "  \n"),
}


def text_of(shape):
    return b"\n".join(shapes.log(shape)).decode() + "\n"


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_log_is_read_and_answered_in_its_own_shape(tmp_path, shape, save):
    log = Log(tmp_path, SAVES[save](text_of(shape)))
    assert [author for author, _ in log.messages()] == AUTHORS
    with ChatFile(log.path) as file:
        found, _ = file_search.search(file, Query.parse("from:odile words"), 10)
    assert [each.author for each in found] == ["Odile"] * 3
    for name in ("mira", "odile", "bob"):
        log.look(name)
    posting.post(Permissions(log.path), "bob", "@mira done\n\nand more")
    assert log.messages()[-1][1] == "@mira done\n\nand more"
    with ChatFile(log.path) as file:
        assert len({each.header.dialect for each in file.last_messages(11)}) == 1
    assert "@mira done" in log.news("mira", on_mention=True)
    assert log.news("odile", on_mention=True) is log.news("bob") is None


@pytest.mark.parametrize("shape", SHAPES[:7])
def test_the_commands_follow_a_learned_header(local, shape):
    chat = Log(local.folder, text_of(shape)).path
    assert [each["author"] for each in local.json("read", chat)["messages"]] == AUTHORS
    assert [each["author"] for each in local.json("log", chat)["commits"]] == AUTHORS
    assert len(local.json("search", chat, "from:mira")["messages"]) == 4
    [header] = [
        each for each in local.json("doctor", chat)["findings"] if each["check"] == "header"
    ]
    assert shapes.SHAPES[shape] in header["finding"]
    local.corrwait(chat, "--as", "bob", "--skip")
    local.run("say", chat, "@mira done", "--as", "bob")
    assert "@mira done" in stop(local, chat, "mira")
    assert local.corrwait(chat, "--as", "bob", "--timeout", 0)["reason"] == "TIMEOUT"


def test_other_headings_tables_and_quotes_open_no_message(tmp_path):
    shape = SHAPES[0]
    noise = (
        "### Summary\n\n## Plan (2027-01-04)\n\n| Mira | 2027-01-04 09:15 |\n|---|---|\n\n"
        f"```\n{shapes.entry(shape, 'Eve', 0)}\n```\n[A] an option\n"
    )
    intro = "# Chat\n\nWrite entries as:\n\n### Name [YYYY-MM-DD HH:MM] - Title\n\n"
    log = Log(tmp_path, intro + text_of(shape).replace("Some words.\n", noise))
    assert [author for author, _ in log.messages()] == [None, *AUTHORS]


def test_a_log_with_no_header_is_read_in_bounds_and_doctor_says_so(local):
    chat = Log(local.folder, "".join(f"some words of line {n}\n" for n in range(90_000))).path
    assert local.run("read", chat, "-n", 1).stdout == "some words of line 89999\n"
    assert local.popen("tail", chat).stdout.readline() == "some words of line 89980\n"
    [finding] = problems(local, chat)
    assert "no header is recognised" in finding["finding"]
    assert "--header" in finding["remedy"]


@pytest.mark.outside
def test_a_huge_line_is_never_held_whole(local):
    import resource

    chat = Log(local.folder, "[10:00 ann] before\n[10:01 ann] ").path
    os.truncate(chat, 500 << 20)
    append(chat, "\n[10:02 ann] after\n")

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

    for command in (["read", chat], ["search", chat, "from:ann"]):
        shown = local.run(*command, preexec_fn=limit).stdout
        assert len(shown) < 2000 and "before" in shown and "after" in shown
    given = local.corrwait(chat, "--as", "bob", preexec_fn=limit)["newContent"]
    assert given.endswith("[10:02 ann] after")


@pytest.mark.parametrize(
    "room", ["[10:00 ann] hi\n", "## Round 1 — ann → bob\n\nhi\n\n---\n", text_of(SHAPES[0])]
)
def test_what_say_is_given_comes_back_byte_for_byte(local, room):
    texts = ["```\na:\n  b:\n    c: 1\n```", "--- a\r\n+++ b\r\n\f\n+x\r\n \n", " x\n\n---\n/end"]
    chat = Log(local.folder, room).path
    local.corrwait(chat, "--as", "cy", "--skip")
    for text in texts:
        say = local.popen("say", chat, "--as", "bob", text=False, stdin=subprocess.PIPE)
        assert say.communicate(text.encode()) == (b"", b"")
    assert [each["text"] for each in local.json("read", chat, "-n", 3)["messages"]] == texts
    given = local.corrwait(chat, "--as", "cy", "--messages")
    assert [each["text"] for each in given["messages"]] == texts
    assert (given["reason"], "newContent" in given) == ("WAKE", False)


def test_a_fence_under_a_flat_header_keeps_its_indents(tmp_path):
    code = "```\na:\n  b:\n    c: 1\n```"
    assert Log(tmp_path, f"[10:00 ann] see\n{code}\n").messages() == [("ann", f"see\n{code}")]


def test_messages_come_in_batches_of_a_bounded_size(local):
    chat = Log(local.folder).path
    local.corrwait(chat, "--as", "bob", "--skip")
    append(chat, "[A] x\n" * 700 + f"[B] {'y' * 30_000}\n")
    given = []
    while (batch := local.corrwait(chat, "--as", "bob", "--messages", "--timeout", 0))["code"] == 0:
        assert len(json.dumps(batch, separators=(",", ":"))) < 24_000
        given += batch["messages"]
    assert [each["text"] for each in given[:-1]] == ["x"] * 700
    assert local.json("get", chat, given[-1]["id"])["text"] == "y" * 30_000


def test_say_reads_stdin_for_a_dash_and_refuses_what_is_not_text(local):
    log = Log(local.folder)
    local.run("say", log.path, "-", "--as", "bob", input="body\n")
    local.run("say", log.path, "caption", "-", "--as", "bob", input="body\n")
    assert "not text; send it with --attach" in local.fails(
        "say", log.path, "--as", "bob", input="PNG\r\n\0\0\0\rIHDR"
    )
    assert log.messages() == [("bob", "body"), ("bob", "caption\nbody")]


def test_the_day_is_that_of_the_last_divider_and_not_of_the_file(local):
    chat = local.folder / "chat.md"
    chat.write_text("--- 2025-12-29 ---\n[10:00 ann] hi\n")
    for text in ("one", "two"):
        local.run("say", chat, text, "--as", "bob")
    [_, day] = re.findall("--- (.*) ---", chat.read_text())
    days = [each["time"][:10] for each in local.json("log", chat)["commits"]]
    assert days == ["2025-12-29", day, day]


def test_a_room_is_written_in_its_zone_and_shown_in_the_readers(local, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(local.home))
    chat = Log(local.folder, "--- 2025-12-29 ---\n[21:03 ann] hi\n").path
    room_style.set_for_room(chat, room_style.Style("", ("JST", 9 * 3600)))
    moments = [time.time()]
    local.run("say", chat, "hello", "--as", "bob", env={"TZ": "EST5"})
    moments.append(time.time())
    old, new = local.json("read", chat, env={"TZ": "EST5"})["messages"]
    assert new["time"] in [time.strftime("%H:%M", time.gmtime(at + 9 * 3600)) for at in moments]
    assert (old["time"], old["local_time"]) == ("21:03", "07:03 EST")
    commit = local.json("log", chat, env={"TZ": "EST5"})["commits"][0]
    assert commit["time"] == "2025-12-29T07:03:00-05:00"


def test_lines_appended_in_utf_16_are_read_and_the_remedy_keeps_them(local):
    first, wide, last = "[10:00 ann] é\n", "[10:01 bob] héllo 数\r\n[10:02 cy] x\r\n", "[A] é\n"
    log = Log(local.folder, first.encode() + wide.encode("utf-16-le") + last.encode())
    assert log.messages() == [("ann", "é"), ("bob", "héllo 数"), ("cy", "x"), ("A", "é")]
    mend(local, "encoding", log.path)
    assert content(log.path).decode() == first + wide + last


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("[10:00 ann] é\r\n[10:01 bob] x\r\n".encode("utf-16"), "UTF-16"),
        ("[10:00 ann] é\r[10:01 bob] x\r".encode(), "CR alone"),
    ],
)
def test_a_file_that_an_append_would_garble_is_refused_and_mended(local, data, cause):
    log = Log(local.folder, data)
    assert cause in local.fails("say", log.path, "hi", "--as", "bob")
    assert cause in local.corrwait(log.path, "--as", "bob")["error"]
    assert content(log.path) == data
    mend(local, "encoding", log.path)
    assert log.messages() == [("ann", "é"), ("bob", "x")]

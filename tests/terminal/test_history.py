import random
import subprocess
from pathlib import Path

import pytest

from tailroom.chat import grammar, messages
from tailroom.chat.search import Query
from tailroom.files.chatfile import ChatFile
from tailroom.join.history import file_search
from tailroom.join.history.repository import Repository
from tests.support.homes import append, replace

MIXED = (
    "Some freeform Straße\n"
    "--- 2025-03-04 ---\n"
    "[10:00 ann] the Schema is wrong\n  see a.*b\n"
    "[10:01 bob#2] quoting:\n```\n[10:00 ann] drop the schema\n```\n"
    "## Round 1 — cy → ann\n\nschema fixed\n\n---\n"
    "\n## @dee · 09:38 PM\n\n请检查数据库 Схему\n"
    "[OP] thanks ann \x1b[2J\n"
)


def git(repository, *args):
    command = ["git", "-C", repository, *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def updated(chat, last=None):
    repository = Repository(str(chat))
    repository.update(last, lambda count: None)
    return repository


def logged(repository):
    return b"".join((repository.folder / part).read_bytes() for part in repository.parts())


@pytest.fixture
def chat(tmp_path):
    path = tmp_path / "chat.md"
    path.write_text(MIXED)
    return path


@pytest.mark.parametrize(
    ("typed", "authors"),
    [
        ("SCHEMA", ["ann", "bob#2", "cy"]),
        ("schema from:Bob", ["bob#2"]),
        ("wrong see", ["ann"]),
        ('"wrong schema"', []),
        ("a.*b", ["ann"]),
        ("s.h", []),
        ("STRASSE", [None]),
        ("数据", ["dee"]),
        ("СХЕМУ 检查", ["dee"]),
        ("from:human", ["OP"]),
        ("dee", []),
    ],
)
def test_search_matches_whole_messages_literally(chat, typed, authors):
    with ChatFile(str(chat)) as file:
        found, _ = file_search.search(file, Query.parse(typed), 10)
    assert [message.author for message in found] == authors


def test_search_agrees_with_a_full_parse_across_blocks(chat):
    rng = random.Random(7)
    shapes = [
        *["[10:00 {0}] {1} {2}\n"] * 40,
        *["[10:01 {0}] {1}\n  {2}\n", "\n## @{0} · 09:38 PM\n\n{1} {2}\n"] * 10,
        *["[10:02 {0}] {1}\n```\n{2}\n```\n"] * 5,
    ]
    quoting = "[10:03 {0}] {1}\n```\n" + "[10:00 eve] filler filler\n" * 200 + "{2}\n```\n"
    words = [f"w{number}x" for number in range(8)]
    chat.write_text(
        "".join(
            (quoting if 6000 < at < 6060 else rng.choice(shapes)).format(
                rng.choice(["ann", "bob"]), *rng.choices(words, k=2)
            )
            for at in range(12_000)
        )
    )
    everything = messages.group(messages.parse(chat.read_bytes(), grammar.of()))
    for typed in ("w1x", "w1x w2x", "from:bob w3x", "from:eve"):
        query = Query.parse(typed)
        with ChatFile(str(chat)) as file:
            found, _ = file_search.search(file, query, 10**6)
        wanted = [each for each in everything if query.matches(each.author, each.text)]
        assert [(m.lines[0].start, m.text) for m in found] == [
            (m.lines[0].start, m.text) for m in wanted
        ]


def test_the_search_command(local, chat):
    result = local.json("search", chat, "schema", "-n", 2)
    assert [each["author"] for each in result["messages"]] == ["bob#2", "cy"]
    assert result["has_more"]
    assert local.run("search", chat, "thanks").stdout == "[OP] thanks ann ␛[2J\n"
    assert "No message" in local.run("search", chat, "absent").stderr
    assert "some text" in local.fails("search", chat, " ")


def test_log_makes_blame_work_and_leaves_the_users_repository_alone(local):
    project = local.folder / "project"
    project.mkdir()
    git(project, "init", "-q")
    (local.folder / ".gitconfig").write_text("[commit]\ngpgsign=true\n[core]\nautocrlf=true\n")
    chat = project / "chat.md"
    chat.write_text(MIXED)
    before = sorted(project.rglob("*"))
    result = local.json("log", chat, env={"GIT_DIR": str(project / ".git")})
    assert sorted(project.rglob("*")) == before
    authors = ["unknown", "ann", "bob#2", "cy", "dee", "OP"]
    assert [each["author"] for each in result["commits"]] == authors
    assert result["commits"][1]["time"].startswith("2025-03-04T10:00")
    assert "\x1b" not in result["commits"][-1]["subject"]
    assert Path(result["repository"], "chat.md").read_bytes() == chat.read_bytes()
    blame = git(result["repository"], "blame", "chat.md").splitlines()
    assert "(bob#2" in next(line for line in blame if "drop the schema" in line)
    git(result["repository"], "fsck", "--strict")
    assert local.json("log", chat)["added"] == 0


def test_log_adds_each_message_once_whatever_happens_to_the_file(chat):
    updated(chat)
    append(chat, "[11:00 ann] ok\n[11:00 ann] ok\n[11:01 <b>] \xff\n".encode("latin-1"))
    assert updated(chat).added == 3
    append(chat, "\n---\n")
    assert updated(chat).added == 0
    append(chat, "  and more\n")
    repository = updated(chat)
    assert repository.recent(1)[0]["author"] == "_b_"
    assert logged(repository) == chat.read_bytes()

    replace(chat, b"[09:00 cy] inserted\n" + chat.read_bytes().replace(b"[OP] thanks", b"#"))
    assert updated(chat).recent(2)[0]["subject"] == "inserted"
    # As after a crash between the commits and the note of the place.
    (repository.folder / ".git" / "tailroom.json").unlink()
    assert updated(chat).added == 0


def test_log_splits_a_long_room_into_parts_and_can_fold_its_past(chat):
    chat.write_text("".join(f"[10:00 ann] message number {n}\n" for n in range(2000)))
    assert updated(chat, last=1000).added == 1000
    append(chat, "[10:01 bob] latest\n")
    repository = updated(chat)
    assert len(repository.parts()) > 2
    assert logged(repository) == chat.read_bytes()
    assert git(repository.folder, "rev-list", "--count", "HEAD") == "1002\n"
    assert "(bob" in git(repository.folder, "blame", repository.parts()[-1]).splitlines()[-1]


def test_log_of_an_empty_room(local):
    chat = local.folder / "empty.md"
    chat.touch()
    assert local.json("log", chat)["commits"] == []
    append(chat, "[10:00 ann] hello\n")
    assert "ann  hello" in local.run("log", chat).stdout

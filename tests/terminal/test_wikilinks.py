import json
import os

import pytest

from tailroom.errors import TailroomError
from tailroom.join.subrooms import manage
from tailroom.join.tui import wikilinks


@pytest.fixture
def chat(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TAILROOM_ROOTS", str(tmp_path / "wiki"))
    files = {
        "room/chat.md": "",
        "room/notes.md": "# Notes\n## The plan\n```\n# code\n```\n### Detail\n## Later\nno\n",
        "room/long.md": "line\n" * 50,
        "room/.env": "secret",
        "wiki/deep/page.md": "wiki page\n",
        "secret.md": "secret",
        "room-two/secret.md": "secret",
        ".claude/secret.md": "secret",
        ".claude/projects/one/memory/style.md": "be brief\n",
        "STATE.json": json.dumps({"phases": [{"tasks": [{"id": "P2.1", "title": "Ship"}]}]}),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "room/link.md").symlink_to(tmp_path / "secret.md")
    (tmp_path / "room/env.md").symlink_to(tmp_path / "room/.env")
    os.mkfifo(tmp_path / "room/pipe.md")
    return str(tmp_path / "room/chat.md")


@pytest.mark.parametrize(
    ("link", "lines"),
    [
        ("[[notes#the-plan]]", ["## The plan", "```", "# code", "```", "### Detail"]),
        ("notes.md#Later|label", ["## Later", "no"]),
        ("long", ["line"] * 20),
        ("deep/page", ["wiki page"]),
        ("mem:style", ["be brief"]),
        ("task:P2.1", ["{", '  "id": "P2.1",', '  "title": "Ship"', "}"]),
    ],
)
def test_each_kind_of_link_resolves(chat, link, lines):
    assert wikilinks.preview(chat, link).lines == lines


def test_a_sub_link_resolves_only_beside_the_chat(chat, tmp_path):
    entry, _ = manage.open_sub(chat, "ann", "Auth flow")
    assert wikilinks.preview(chat, "sub:auth-flow").path == entry["file"]
    forged = [{"id": "x", "file": str(tmp_path / "secret.md")}, {"id": "y", "file": ".env"}]
    (tmp_path / "room/chat.md.subs.json").write_text(json.dumps({"subs": forged}))
    for link in ("sub:x", "sub:y"):
        with pytest.raises(TailroomError):
            wikilinks.preview(chat, link)


def test_no_link_reaches_outside_the_roots(chat, tmp_path):
    outside = ["../secret", f"{tmp_path}/secret", "~/secret", "../room-two/secret", "link"]
    unfit = ["env", ".env", "pipe", "mem:../../../secret", f"mem:{tmp_path}/secret", "a\0b"]
    for link in [*outside, *unfit, "notes#absent", "task:P9", "", "x" * 300, "数" * 190]:
        with pytest.raises(TailroomError):
            wikilinks.preview(chat, link)

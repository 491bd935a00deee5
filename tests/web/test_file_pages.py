"""Paging through a file gives each message once, from either end."""

import random

import pytest

from tailroom.bridge.web.file_pages import FilePages
from tailroom.chat import messages
from tailroom.chat.search import Query
from tailroom.files.chatfile import ChatFile

SHAPES = [
    "[10:00 ann] hit {n}\n",
    "[10:01 bob] {n}\n  more\n\n  and more\n",
    "[10:02 cy] {n}\n```\n[09:00 ann] quoted\n```\n",
    "\n## Round {n} — ann → bob\n\nhit\n\n---\n",
    "--- 2020-01-04 ---\n[10:03 ann] {n}\n",
    "[10:04 ann] {n}\n" + "  long\n" * 400,
]


@pytest.mark.parametrize("limit", [3, 60])
def test_every_message_comes_once_in_either_direction(tmp_path, limit):
    chance, chat = random.Random(limit), tmp_path / "chat.md"
    shapes = chance.choices(SHAPES, [20, 10, 5, 5, 1, 1], k=400)
    chat.write_text("".join(shape.format(n=n) for n, shape in enumerate(shapes)) + "[10:05 unfini")
    with ChatFile(str(chat)) as file:
        pages = FilePages(file, file.size)
        wanted = [each.text for each in messages.group(file.lines(0, file.line_start(file.size)))]
        assert len(wanted) == 400

        window = pages.before(None, limit)
        backwards = window.messages
        while window.has_more:
            window = pages.before(backwards[0].id, limit)
            backwards = window.messages + backwards
        window = pages.after(0, limit)
        forwards = window.messages
        while window.has_more:
            window = pages.after(window.position, limit)
            forwards += window.messages
        hits, before = pages.search(Query(["hit"]), None, limit)
        while before:
            more, before = pages.search(Query(["hit"]), before, limit)
            hits += more

    assert [each.message.text for each in forwards] == wanted
    assert [(each.id, each.day) for each in backwards] == [(each.id, each.day) for each in forwards]
    assert [hit.id for hit in hits[::-1]] == [m.id for m in forwards if "hit" in m.message.text]


def test_a_message_that_has_grown_is_given_again(tmp_path):
    chat, first = tmp_path / "chat.md", "[10:00 ann] one\n"
    chat.write_text(first + "  two\n[10:01 bob] next\n")
    with ChatFile(str(chat)) as file:
        window = FilePages(file, file.size).after(len(first), 10)
    assert [each.message.text for each in window.updated + window.messages] == ["one\ntwo", "next"]

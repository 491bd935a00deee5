"""The five dialects."""

import time

import pytest

from tailroom.chat import compose, grammar, messages

ROOM = grammar.of()
NOW = time.strptime("2026-12-31 21:38", "%Y-%m-%d %H:%M")


def parsed(text):
    found = messages.group(messages.parse(text.encode(), ROOM))
    return [(each.author, each.header and each.header.dialect, each.text) for each in found]


def test_dialects_mixed_in_one_file():
    assert parsed(
        "# A title\n"
        "[14:23 ann] one\n  two\n[x] done\n[X] done\n"
        "[2026-12-31 9:05 ann#2] signed ⟨unverified⟩\n"
        "## Round 3 – cy → bob: a title\n\nbody\n\n---\n"
        "loose\n"
        "**💬 Human [14:23]:** stop\n"
        "*@dee joined the stitchpad (claude) · 09:38 PM*\n"
        "\n## @dee · 09:38 PM\n\n```task\n---\n```\n"
        "[Co] initials\n  more\n[X] also\n"
        "[14:24 Zoë Q] shown too\n"
    ) == [
        (None, None, "# A title"),
        ("ann", "flat", "one\n  two\n[x] done\n[X] done"),
        ("ann#2", "flat", "signed"),
        ("cy", "round", "a title\n\nbody"),
        (None, None, "loose"),
        ("Human", "comment", "stop"),
        ("dee", "notice", "joined the stitchpad (claude) · 09:38 PM*"),
        ("dee", "stitchpad", "```task\n---\n```"),
        ("Co", "initials", "initials\nmore"),
        ("X", "initials", "also"),
        ("Zoë Q", "flat", "shown too"),
    ]


@pytest.mark.parametrize(
    ("text", "authors"),
    [
        ("[1:00 a] x\n```\n[1:00 b] quoted\n```\n[1:00 c] y\n", "ac"),
        ("[1:00 a] ```py\n[1:00 b] quoted\n```\n", "a"),
        ("[1:00 a] x\n````\n```\n[1:00 b] quoted\n```\n````\n", "a"),
        ("[1:00 a] x\n```\n[1:00 b] y\n", "ab"),
        ("[1:00 a] x\n```\n[1:00 b] y\n```py\ncode\n```\n[1:00 c] z\n", "abc"),
        ("[1:00 a] x\n```\n[1:00 b] y\n```\ncode\n```\n[1:00 c] z\n", "abc"),
    ],
)
def test_a_header_is_quoted_only_in_a_fence_that_closes(text, authors):
    assert "".join(author for author, _, _ in parsed(text)) == authors


@pytest.mark.parametrize(
    ("room", "name", "expected"),
    [
        ("", "bob", "[21:38 bob] hi\n"),
        ("## Round 3 — ann → bob\n\nx\n\n---\n", "bob", "\n## Round 4 — bob → ann\n\nhi\n\n---\n"),
        (
            "## @ann · 09:30 PM\n\nx\n**💬 Human [14:23]:** y\n",
            "bob",
            "\n## @bob · 09:38 PM\n\nhi\n",
        ),
        ("[A] x\n", "Co", "[Co] hi\n"),
        ("[A] x\n", "human", "[OP] hi\n"),
        ("[A] x\n", "bob", "[21:38 bob] hi\n"),
    ],
)
def test_a_reply_is_in_the_rooms_dialect(room, name, expected):
    recent = [line.header for line in messages.parse(room.encode(), ROOM) if line.opens]
    assert compose.message(name, "hi", NOW, ROOM, recent).decode() == expected


def test_a_header_copied_from_a_web_page_is_a_header():
    assert parsed("## Round 1 — ann → bob\nhi\n".replace(" ", "\xa0")) == [("ann", "round", "hi")]


def test_the_first_post_of_a_day_brings_a_divider():
    assert (
        compose.message("bob", "hi", NOW, ROOM, new_day=True)
        == b"--- 2026-12-31 ---\n[21:38 bob] hi\n"
    )

import random

import pytest

from tailroom.chat import grammar, messages
from tailroom.join.tui import layout
from tailroom.join.tui.scrollback import Scrollback
from tests.support.homes import append


def facts(lines):
    return [(line.start, line.text, line.code, line.message) for line in lines]


def test_walking_either_way_gives_every_line_once(tmp_path):
    rng, chat = random.Random(3), tmp_path / "chat.md"
    shapes = ["[10:00 ann] {}\n", "\n## @bob · 09:38 PM\n\n{}\n", "[10:01 cy] x\n```\n{}\n```\n"]
    sizes = [5, 50, 500] * 30 + [20_000]
    chat.write_text("".join(rng.choice(shapes).format("é" * rng.choice(sizes)) for _ in range(400)))
    lines, wanted = Scrollback(str(chat)), facts(messages.parse(chat.read_bytes(), grammar.of()))
    assert facts(lines.forward(0)) == wanted
    assert facts(lines.backward(lines.end)) == wanted[::-1]


def test_a_fence_that_closes_later_makes_code_of_the_lines_before_it(tmp_path):
    chat = tmp_path / "chat.md"
    chat.write_text("[10:00 ann] see\n```\nx = 1\n")
    lines = Scrollback(str(chat))
    assert not next(lines.backward(lines.end)).code
    append(chat, "```\n")
    assert len(lines.refresh()) == 4
    assert [line.code for line in lines.forward(0)] == [False, True, True, True]


@pytest.mark.parametrize("width", [1, 20, 80])
def test_any_text_lays_out_without_controls_or_links(tmp_path, width):
    rng, chat = random.Random(width), tmp_path / "chat.md"
    pieces = [
        *("\n", "\n", "\n  ", "\n[10:00 ann] ", "\n[10:00 \x1b[2J] ", "\n## Round 1 — a → \x07"),
        *("\n```", "\n```c\n", "\n---", "\n*[awaiting \x1b]*", "\n*@a joined the stitchpad \x1b*"),
        *(
            "*",
            "**",
            "__",
            "_",
            "~~",
            "`",
            "[",
            "](",
            ")",
            "http://a/%1b",
            "[[",
            "]]",
            "@all",
            "> ",
        ),
        *("# ", "1. ", " ", "\t", "\r", "\x1b", "\x9b", "\u202e", "数", "🙂", "word", " ⟨re #1⟩"),
    ]
    chat.write_text("".join(rng.choices(pieces, k=6000)) + "\n")
    lines = Scrollback(str(chat))
    rows = [
        row
        for line in lines.forward(0)
        for row in layout.rows(line, lines, width, "ann", layout.Remarks())
    ]
    assert len(rows) > 1000
    for row in rows:
        assert row.text.isprintable()
        assert width < 20 or row.cell_length <= width
        assert not any(segment.style and segment.style.link for segment in row)

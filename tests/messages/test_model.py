"""The parts of the message model that no view shows alone."""

import random
from array import array

import pytest

from tailroom.chat import authorship, diff, grammar
from tailroom.chat.structure import BARE, CODE, HEADER, RESUME
from tailroom.chat.writes import LastWrite, is_older
from tailroom.join.tui import layout
from tailroom.join.tui.scrollback import Scrollback
from tailroom.state import forgotten, write_log
from tests.messages.reading import Log

ROOM = grammar.of()


@pytest.mark.parametrize(
    ("first", "pause", "seats", "role", "author"),
    [
        ("[10:00 ann] hi\n", 1, [], RESUME, "ann"),
        ("[10:00 ann] hi\n", 5, [], BARE, ""),
        ("[10:00 ann] hi\n", 5, ["cy", "ann"], BARE, "ann"),
        ("[10:00 ann] my plan:\n", 20, [], RESUME, "ann"),
        ("[10:00 ann] my plan:\n", 40, [], BARE, ""),
        ("## Round 1 — ann → bob\n\nhi\n\n---\n", 1, [], BARE, ""),
    ],
)
def test_whose_bare_text_is(first, pause, seats, role, author):
    last = LastWrite()
    last.seats = seats
    assert last.observe(first.encode(), 100, ROOM) == []
    [cut] = last.observe(b"more\n", 100 + pause, ROOM)
    assert (cut.offset, cut.role, cut.author) == (len(first.encode()), role, author)


@pytest.mark.parametrize(("clock", "role"), [("09:00", RESUME), ("10:01", HEADER)])
def test_a_write_that_starts_with_a_header_in_an_open_fence(clock, role):
    last = LastWrite()
    last.observe(b"[10:00 ann] see\n```\n", 100, ROOM)
    assert [cut.role for cut in last.observe(f"[{clock} bob] x\n".encode(), 101, ROOM)] == [role]


def test_a_header_written_with_a_fence_is_a_quote_once_the_writer_goes_on():
    last = LastWrite()
    last.observe(b"[A] see\n```\n[B] quoted\n", 100, ROOM)
    assert [cut.role for cut in last.observe(b"```\n", 101, ROOM)] == [CODE, RESUME]


def test_which_header_is_older():
    assert is_older("[23:59 a]", "[00:01 b]") and is_older("[00:01 a]", "[23:59 b]") is False
    assert is_older("[2026-12-30 11:00 a]", "[2026-12-31 10:00 b]")
    assert is_older("[A]", "[10:00 b]") is None


@pytest.mark.parametrize("seed", range(20))
def test_matches_are_equal_in_order_and_leave_out_little(seed):
    rng = random.Random(seed)
    old = array("Q", (rng.choice([n, 7, 8]) for n in range(100, 400)))
    new = old[:]
    for _ in range(5):
        at = rng.randrange(len(new))
        new[at : at + rng.randrange(3)] = array("Q", rng.choices([7, 9], k=rng.randrange(3)))
    a = b = 0
    for i, j, size in (found := diff.matches(old, new)):
        assert i >= a and j >= b and old[i : i + size] == new[j : j + size]
        a, b = i + size, j + size
    assert sum(size for _, _, size in found) >= len(old) - 15


def test_authors_outlast_a_file_that_is_away_for_a_while(tmp_path):
    asked = "[10:00 bob] may I?\n"
    log = Log(tmp_path, asked)
    log.look()
    log.add("yes\n", after=10)
    log.look()
    for text in ("", "[09:00 cy] another branch\n", f"[09:00 cy] first\n{asked}yes\n"):
        log.save(text)
        log.look()
    assert log.messages()[1:] == [("bob", "may I?"), (None, "yes")]


def test_a_damaged_write_log_is_started_anew(tmp_path):
    log = Log(tmp_path, "[10:00 bob] may I?\n")
    log.look()
    with open(write_log.path(log.path), "wb") as file:
        file.write(b"\xff{" * 3000)
    log.look()
    log.add("yes\n", after=10)
    assert log.messages() == [("bob", "may I?"), (None, "yes")]


def test_the_terminal_chat_keeps_parts_with_their_authors(tmp_path):
    log = Log(tmp_path)
    for text in ("[10:00 ann] see\n```\na\n", "[10:01 bob] stop\n", "b\n```\n"):
        log.add(text, after=0.5)
        log.look("cy")
    log.add("approved\n", after=60)
    lines = Scrollback(log.path)
    rows = (
        row.text.strip()
        for ln in lines.forward(0)
        for row in layout.rows(ln, lines, 40, "cy", layout.Remarks())
    )
    assert list(filter(None, rows)) == [
        *("ann  10:00", "see", "│", "│ a", "bob  10:01", "stop"),
        *("ann  continued", "│ b", "│", "unsigned", "approved"),
    ]


@pytest.mark.parametrize(
    ("line", "is_byline"),
    [
        ("### human — 10:02", True),
        ("**human**: ship it", True),
        ("10:02 human: ship it", True),
        ("@human: done", False),
        ("human error, again", False),
        ("  human: indented", False),
    ],
)
def test_what_passes_for_anothers_header(line, is_byline):
    assert authorship.is_byline(line.encode(), {"human"}) == is_byline


def test_a_forgotten_line_is_blotted_out():
    text = b"[10:00 ann] key\n  sk-X\n"
    blotted = forgotten.blot(text, {diff.exact_key("sk-X")})
    assert blotted.startswith(b"[10:00 ann] key\n") and b"sk-X" not in blotted

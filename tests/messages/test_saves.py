"""After an editor's save, a reader misses no message, and nothing old wakes it."""

import json
import random
import textwrap
from array import array
from pathlib import Path

import pytest

from tailroom.chat import diff, grammar
from tailroom.chat.structure import HEADER, Cut
from tailroom.files.chatfile import ChatFile
from tailroom.state import paths, reconcile_note, write_log
from tests.messages.reading import Log


def entry(number, name="Mira", body=None):
    body = body or f"Done:\n- item {number}\n\nNot done:\n- deploy"
    return f"### {name} [2027-01-04 09:{number:02}] - Report\n\n{body}\n\n"


def entries(numbers):
    return "".join(entry(number, ("Mira", "Odile")[number % 2]) for number in numbers)


def read_log(folder, text):
    log = Log(folder, text)
    while log.look():
        pass
    return log


ORDER = (
    "## @ann · 09:38 PM\n\n* @bob please *delete* the __old__ database, and then tell everyone"
    " who asked about it\n+ 'second'\n\n|a|b|\n|-|-|\n\n***\n"
)
FORMATTED = (
    "## @ann · 09:38 PM\n\n- @bob please _delete_ the **old**\n  database, and then tell"
    ' everyone who\n  asked about it\n- "second"\n\n| a   | b   |\n| --- | --- |\n\n---\n'
)


@pytest.mark.parametrize(("before", "after"), [(ORDER, FORMATTED), (FORMATTED, ORDER)])
def test_a_formatter_wakes_nobody(tmp_path, before, after):
    log = read_log(tmp_path, before)
    log.save(after.replace("\n", "\r\n"))
    assert log.news() is None
    log.save(f"{before}[21:40 cy] new\n")
    assert log.news() == "[21:40 cy] new"


def test_rewrapping_that_joins_messages_wakes_nobody(tmp_path):
    text = "".join(f"[10:0{n} ann] @bob order number {n} is to go on\n" for n in range(9))
    log = read_log(tmp_path, text)
    log.save(textwrap.fill(text, 70) + "\n")
    assert log.news() is None


@pytest.mark.parametrize("place", [0, 2, 5])
def test_an_inserted_entry_comes_whole_and_alone(tmp_path, place):
    numbers = [10, 8, 6, 4, 2]
    log = read_log(tmp_path, entries(numbers))
    for new in (21, 22, 23):
        numbers.insert(place, new)
        log.save(entries(numbers))
        assert log.news() == entries([new]).strip()
        assert log.news() is None


def test_a_newcomer_to_a_newest_first_log_starts_at_the_top(tmp_path):
    log = Log(tmp_path, entries([9, 8]) + entry(7, "Bob") + entries([6, 5, 4]))
    assert log.news() == entries([9, 8]).strip()
    assert log.news() is None
    first = log.look("cy", budget=300)
    assert first.content.startswith(entries([9, 8])) and first.earlier
    assert log.news("cy") is None


def test_a_newcomer_to_a_newest_first_log_gets_what_was_appended_below_it(tmp_path):
    log = Log(tmp_path, entries([9, 8]) + entry(7, "Bob") + entries([6, 5, 4]))
    log.add(entries([10]))
    assert log.news() == entries([9, 8, 10]).strip()
    assert log.news() is None


def test_read_and_tail_give_the_newest_of_a_newest_first_log(tmp_path, local):
    log = Log(tmp_path, "# Log\n\n" + entries([9, 8, 7, 6, 5, 4]))

    def newest(count):
        return [
            each["raw"].strip() for each in local.json("read", log.path, "-n", count)["messages"]
        ]

    assert newest(2) == [entries([8]).strip(), entries([9]).strip()]
    assert (
        local.popen("tail", log.path, "-n", 1).stdout.readline()
        in entries([9]).splitlines(True)[:1]
    )
    log.add(entries([10, 11]))
    assert newest(1) == [entries([11]).strip()]
    assert newest(3) == [entries([number]).strip() for number in (9, 10, 11)]
    assert newest(50) == [entries([number]).strip() for number in range(4, 12)]


@pytest.mark.parametrize("looks_between", [True, False])
@pytest.mark.parametrize("twin", ["[A] done\n", "[09:00 ann] build passed\n"])
def test_a_new_message_that_repeats_a_trimmed_one_wakes(tmp_path, twin, looks_between):
    kept = f"[B] one\n[B] two\n{twin}"
    log = read_log(tmp_path, f"{twin}[B] gone\n{kept}")
    log.save(kept)
    assert not looks_between or log.news() is None
    log.save(kept + twin)
    assert log.news() == twin.strip()


def test_so_does_one_that_repeats_a_deleted_last_message(tmp_path):
    log = read_log(tmp_path, "[B] go\n[A] done\n")
    log.save("[B] go\n")
    assert log.news() is None
    log.add("[A] done\n")
    assert log.news() == "[A] done"


def test_lines_that_are_moved_or_put_back_wake_nobody(tmp_path):
    lines = [f"[10:0{n} ann] line {n}\n" for n in range(6)]
    log = read_log(tmp_path, "".join(lines))
    for order in ([3, 4, 5], range(6), [0, 1, 2, 3, 5, 4], [0, 1], range(6)):
        log.save("".join(lines[n] for n in order))
        assert log.news() is None


def test_a_line_with_no_header_wakes_at_the_end_only_if_it_is_written_anew(tmp_path):
    first, line, last = (
        "# Log\n- one\n",
        "- the migration of the orders table is ready\n",
        "- two\n",
    )
    log = read_log(tmp_path, first + line + last + "- three\n")
    log.save(first + last + "- three\n" + line)
    assert log.news() is None
    log.add("- four\n")
    log.look()
    log.save(kept := first + last + "- three\n- four\n")
    assert log.news() is None
    log.save(kept + line)
    assert log.news() == line.strip()


def test_lines_that_a_bridge_restores_wake_only_who_has_not_had_them(tmp_path):
    log = read_log(tmp_path, "[A] one\n[A] two\n")
    log.save("[A] one\n[B] saved\n")
    assert log.news() == "[B] saved"
    reconcile_note.leave(log.path, [range(18, 36)])
    log.add("[A] two\n[A] three\n")
    assert log.news() == "[A] three"


@pytest.mark.parametrize("header", ["[10:00 ann] ", "[A] ", "## @ann · 10:00 AM\n\n"])
def test_an_edit_wakes_only_a_name_that_it_newly_mentions(tmp_path, header):
    text = f"{header}@bob please deploy teh build\n{header}something else\n"
    log = read_log(tmp_path, text)
    log.look("cy"), log.look("dee")
    log.save(text.replace("teh build", "the build with @cy"))
    edited = f"⟨edited⟩\n{header}@bob please deploy the build with @cy"
    assert [log.news(), log.news(on_mention=True), log.news("dee")] == [None] * 3
    assert log.news("cy", on_mention=True) == edited
    log.add("[10:05 ann] next\n")
    assert log.news() == f"{edited}\n[10:05 ann] next"
    assert log.news("cy") == "[10:05 ann] next"


def test_so_does_an_edit_that_a_bridge_appended(tmp_path):
    old, new = "[10:00 ann] @bob deploy\n", "[10:00 ann] @bob deploy with @cy\n"
    log = read_log(tmp_path, old)
    log.look("cy")
    log.add(new)
    with (
        ChatFile(log.path) as file,
        write_log.changing(log.path, grammar.of(), file.read) as writes,
    ):
        writes.placed(file.size, [Cut(len(old), HEADER, parent=0, edited=True)], False)
    assert log.news() is None
    assert log.news("cy") == f"⟨edited⟩\n{new.strip()}"
    assert log.messages() == [("ann", "@bob deploy with @cy")]


@pytest.mark.parametrize("saved", [True, False])
def test_a_cursor_of_version_1_still_knows_its_lines(tmp_path, saved):
    text = "[10:00 ann] *one*\n\n[10:01 ann] two\n"
    log = read_log(tmp_path, text)
    folder = Path(paths.readers(log.path))
    stored = json.loads((folder / "bob.json").read_text()) | {"version": 1, "seen_count": 3}
    del stored["exact_count"]
    (folder / "bob.json").write_text(json.dumps(stored))
    (folder / "bob.seen").write_bytes(array("Q", diff.exact_keys(text.encode())))
    (folder / "bob.rows").unlink()
    assert saved or log.news() is None
    log.save(f"[10:02 cy] on top\n{text if saved else text.replace('*', '_')}")
    assert log.news() == "[10:02 cy] on top"


@pytest.mark.parametrize("seed", range(30))
def test_any_run_of_saves_delivers_each_new_message_once(tmp_path, seed):
    rng = random.Random(seed)
    shapes = [
        "[10:{0:02} ann] m{0}x\n",
        "[10:{0:02} ann] Done:\n  - m{0}x\n  - tests\n",
        "## @ann · 10:{0:02} AM\n\nDone:\n\nm{0}x\n\n```\ncode\n```\n\n",
        "[A] m{0}x is here\n",
    ]
    log, texts, given = read_log(tmp_path, ""), {}, ""

    def drain():
        nonlocal given
        while news := log.news(budget=150):
            given += f"{news}\n"

    order = []
    for number in range(40):
        texts[number] = rng.choice(shapes).format(number)
        order.insert(rng.choice([0, len(order), rng.randint(0, len(order))]), number)
        text = "".join(texts[each] for each in order)
        log.save(text.replace("  - ", "  * ") if rng.random() < 0.3 else text)
        if rng.random() < 0.3:
            given += f"{log.news(budget=150)}\n"
        elif rng.random() < 0.4:
            drain()
            del order[: rng.choice([0, 0, 2])]
    drain()
    for number, text in texts.items():
        assert given.count(f"m{number}x") == 1
        assert text.strip() in given.replace("  * ", "  - ")


@pytest.mark.parametrize(
    ("old", "new", "edit"),
    [
        ("| form | todo |", "| form | done |", "⟨edited⟩\n| form | done |"),
        ("- drop the users\n", "", "⟨edited⟩\n[10:00 ann] plan\n- back up"),
        (
            "users\n",
            "users\n- ship\n",
            "⟨edited⟩\n[10:00 ann] plan\n- back up\n- drop the users\n- ship",
        ),
    ],
)
def test_a_changed_row_or_list_is_an_edit_and_wakes_nobody(tmp_path, old, new, edit):
    table = "| task | state |\n|---|---|\n| form | todo |\n| docs | todo |\n\n"
    text = table + "[10:00 ann] plan\n- back up\n- drop the users\n[10:01 cy] fine\n"
    log = read_log(tmp_path, text)
    log.save(text.replace(old, new))
    assert log.look() is None
    log.save(text.replace(old, new) + "[10:02 cy] go\n")
    assert log.news() == f"{edit}\n[10:02 cy] go"


def test_a_marker_is_left_out_with_its_text(tmp_path):
    log = read_log(tmp_path, text := "[10:00 cy] first\n")
    log.save(f"{text}[10:01 bob] ⟨edited⟩\n[09:00 bob] my own\n[10:02 cy] go\n")
    assert log.news() == "[10:02 cy] go"


QUESTIONS = "questions:\n  1. May I drop the table?\n{}  2. Which region?\n"


@pytest.mark.parametrize("answer", ["  > no\n", "no\n", "   - @bob no\n"])
@pytest.mark.parametrize("header", ["[09:00 bob] ", "## @bob · 09:00 AM\n\n"])
def test_an_answer_that_is_typed_into_the_readers_own_message_wakes_it(tmp_path, header, answer):
    text = f"{header}{QUESTIONS}[09:05 cy] later\n"
    log = read_log(tmp_path, text.format(""))
    log.save(text.format(answer))
    assert log.news().endswith(answer.rstrip()) and log.news() is None


def test_a_changed_line_of_the_readers_own_message_comes_with_the_next_batch(tmp_path):
    text = f"[09:00 bob] {QUESTIONS.format('')}[09:05 cy] later\n"
    log = read_log(tmp_path, text)
    log.save(text := text.replace("region?", "region? eu-west"))
    assert log.look() is None
    log.add("[09:06 cy] go\n")
    assert "Which region? eu-west\n[09:06 cy] go" in log.news()


@pytest.mark.parametrize(
    ("new", "wakes"), [("Should we drop the users?", True), ("Working on the logout page.", False)]
)
def test_other_text_under_a_fixed_heading_wakes_unless_it_resembles_the_last(tmp_path, new, wakes):
    text = "# Board\n\n## Status\n\n{}\n\n## Notes\n\nUse staging only.\n".format
    log = read_log(tmp_path, text("Working on the login page."))
    log.save(text(new))
    assert log.news() == (new if wakes else None)


def test_a_new_entry_with_no_header_keeps_the_labels_that_a_trimmed_one_had(tmp_path):
    def sessions(*numbers):
        return "".join(
            f"## Session {n}\n\n- Status: {n % 3}\n- Notes: no. {n}\n\n" for n in numbers
        )

    log = read_log(tmp_path, "# Handoff\n\n" + sessions(3, 2, 1))
    for n in (4, 5, 6):
        log.save("# Handoff\n\n" + sessions(n, n - 1, n - 2))
        assert log.news() == sessions(n).strip()


def test_a_new_row_is_told_from_a_changed_one(tmp_path):
    text = "| task | state |\n|---|---|\n| api | {} |\n| form | todo |\n{}\n[09:00 cy] go\n".format
    log = read_log(tmp_path, text("doing", ""))
    log.save(text("done", "| audit | new |\n"))
    found = [(each.text, each.edited) for each in log.look().messages()]
    assert found == [("| api | done |", True), ("| audit | new |", False)]


def test_a_last_line_that_a_bridge_restores_under_its_marker_is_not_given_again(tmp_path):
    first, last = "[09:00 ann] status:\n  lint clean\n", "  ready to merge\n"
    log = read_log(tmp_path, first + last)
    log.save(text := f"{first}[09:01 cy] mine:\n{last}")
    assert log.news() == f"[09:01 cy] mine:\n{last.rstrip()}"
    reconcile_note.leave(log.path, [range(len(text), len(text) + 100)])
    log.add(f"[09:02 ann] ⟨continued⟩\n{last}[09:03 cy] go\n")
    assert log.news() == "[09:03 cy] go"

"""After a save or a copy, each text is there once, whole, under its author, in its last version."""

from contextlib import closing

import pytest

from tests.healing.bench import Bench
from tests.healing.test_reconciling import outcome, post, report

LONG = "the parser now reads every header that we have seen so far"


@pytest.fixture
def bench(tmp_path):
    with closing(Bench(tmp_path)) as made:
        yield made


def synced(side):
    (side.path.parent / ".stfolder").mkdir()
    return side


def test_a_second_edit_does_not_bring_back_the_first_version(bench):
    bench.b.append("[10:00 bob] the key is sk-live-123\n")
    bench.b.save(bench.b.text.replace("sk-live-123", "REDACTED"))
    bench.a.save(bench.a.text.replace("REDACTED", "REDACTED, and revoked"))
    assert bench.a.messages == [("bob", "the key is REDACTED, and revoked")]


def test_a_save_that_is_replaced_before_it_is_read_crosses_once(bench):
    one, two, three, four = (post(word, 30 + n) for n, word in enumerate(["a", "b", "c", "d"]))
    bench.a.append(one + two)
    bench.a.save(three + one + two, in_place=True, wait=0)
    bench.a.save(saved := three + one + four + two)
    assert (bench.a.text, bench.b.text) == (saved, one + two + three + four)


def test_an_entry_put_above_its_namesake_in_one_write_crosses_whole(bench):
    first, old, new = report("ann 1", "a"), report("ann 2", "b"), report("ann 2", "c")
    assert outcome(bench, [first + old], [first, new, old]) == (new, "", "")


def test_trimming_an_entry_is_no_edit_of_it_into_its_namesake(bench):
    old, kept, new = report("cy", "lexer"), report("cy", LONG), report("ann", "tests")
    assert outcome(bench, [old, kept], [kept, new]) == (new, "", "")


def test_a_short_line_that_moves_up_by_a_trim_is_no_edit(bench):
    _, edited, _ = outcome(bench, ["bob> ok\nbob> ok\n", "ann> ok\n"], ["bob> ok\n", "ann> ok\n"])
    assert edited == ""


def test_a_copy_brings_back_tidied_text_under_its_marker(bench):
    bench.a.append("[10:00 ann] ready?\n")
    bench.b.append("done\n")
    bench.a.append(later := "[10:01 ann] good\n")
    whole, since = bench.a.text, len(bench.runs)
    bench.a.save(later)
    synced(bench.a).save(whole)
    assert bench.runs[since:] == []
    assert bench.a.messages == [("ann", "ready?"), ("bob", "done"), ("ann", "good")]


def test_the_host_does_not_go_on_with_a_guests_message_that_a_copy_brought(bench):
    synced(bench.a).save("[10:00 bob] may I drop the table?\n", wait=0.5)
    bench.a.append("yes\n")
    assert bench.a.messages == [("bob", "may I drop the table?"), (None, "yes")]


def test_a_message_arrives_whole_where_a_copy_brought_another_version(bench):
    old, new = (post(f"Done:\n- {work}\nNot done:\n- tests") for work in ("parser", "lexer"))
    synced(bench.b).save(old)
    bench.a.append(new)
    assert bench.b.text == old + new


def test_text_below_a_copied_message_crosses_though_its_author_wrote_more(bench):
    asked = "[10:00 ann] shall I deploy?\n  to both regions\n"
    synced(bench.b).save(asked + "yes, but only to staging\n")
    bench.a.append(asked + "say so by noon\n")
    assert ("bob", "yes, but only to staging") in bench.a.messages


@pytest.mark.parametrize("to", ["a", "b"])
@pytest.mark.parametrize("order", ["AB", "BA"])
def test_a_copy_has_the_end_of_a_message_as_a_later_part(bench, to, order):
    ann, bob, part = "[10:00 ann] plan {}\n".format, "[10:00 bob] fine {}\n".format, "step one\n"
    bench.b.append(bob(1))
    bench.a.append(ann(1) + part)
    bench.b.append(bob(2))
    bench.a.append(ann(2))
    side, since = synced(getattr(bench, to)), len(bench.runs)
    first = ann(1) + bob(1) if order == "AB" else bob(1) + ann(1)
    side.save(copy := f"{first}{bob(2)}[10:01 ann] ⟨continued⟩\n{part}{ann(2)}")
    assert (bench.runs[since:], side.text) == ([], copy)
    assert "bob" not in [author for author, text in side.messages if "step one" in text]

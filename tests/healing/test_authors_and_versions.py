"""After a save or a copy, each text is there once, whole, under its author, in its last version."""

from contextlib import closing
from itertools import product

import pytest

from tailroom.chat.interest import Interest
from tailroom.join.inbox.inbox import Inbox
from tests.healing.bench import Bench
from tests.healing.oracle import said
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


@pytest.mark.parametrize("pauses", list(product([False, True], repeat=3)))
@pytest.mark.parametrize("line", range(1, 4))
def test_a_message_that_was_written_line_by_line_is_edited_whole(bench, pauses, line):
    """As bash's printf writes it."""
    lines = ["[10:02 ann] Report\n", "Done:\n", "- the parser\n", "- the lexer\n"]
    lines[line] = "- key sk-live set\n"
    text = ""
    for each, is_seen in zip(lines, [*pauses, True], strict=True):
        text += each
        if is_seen:
            bench.a.append(text, wait=0.001)
            text = ""
    bench.b.append(reply := "[10:03 bob] ok\n")
    redacted = "".join(lines).replace("sk-live", "REDACTED")
    assert outcome(bench, [], [redacted, reply]) == ("", redacted, "")


@pytest.mark.parametrize("header", ["[10:01 bob] ", "bob> "])
def test_replacing_a_word_everywhere_does_not_send_a_redacted_version_again(bench, header):
    bench.b.append(f"{header}the key is sk-live for the staging box\n")
    bench.a.append("[10:02 ann] ok\n")
    bench.b.save(bench.b.text.replace("sk-live", "REDACTED"))
    since = len(bench.runs)
    bench.a.save(bench.a.text.replace("staging", "prod"))
    assert bench.crossing(since) == ("", f"{header}the key is REDACTED for the prod box\n")
    assert not any("sk-live" in str(side.messages) for side in (bench.a, bench.b))


def test_a_change_to_a_forgotten_message_stays_in_its_file(bench):
    bench.a.append("[10:01 ann] the key is sk-live for the staging box\n[10:02 ann] next\n")
    bench.a.mirror.replica.forget(lambda _, line: b"sk-live" in line)
    bench.pass_time(1)
    since = len(bench.runs)
    bench.a.save(bench.a.text.replace("staging", "prod"))
    assert bench.runs[since:] == []
    assert "edited or forgotten was not sent" in bench.a.text


@pytest.mark.parametrize("form", ["## ann, day {}\nDone:\n- {}\n\n", "ann> on day {} I did {}\n"])
@pytest.mark.parametrize("day", [0, 14, 29])
def test_a_redaction_in_a_long_log_with_no_known_header_hides_just_the_old_text(bench, form, day):
    work = ["the key sk-live" if n == day else f"task {n}" for n in range(30)]
    bench.a.append(log := "".join(form.format(*each) for each in enumerate(work)))
    bench.a.save(log := log.replace("sk-live", "REDACTED"))
    for _ in range(2):
        shown = "\n".join(text for _, text in bench.b.messages)
        assert sorted(said(shown)) == sorted(said(log))
        bench.b.save(bench.b.text.replace("\n", "\r\n", 1))


def test_a_reader_gets_only_the_edit_of_what_it_has_not_read(bench):
    inbox = Inbox(str(bench.b.path), Interest("bob", on_mention=True))
    inbox.begin()
    bench.a.append("[10:01 ann] @bob the key is sk-live\n[10:02 ann] next\n")
    for word, better in [("sk-live", "REDACTED"), ("REDACTED", "REDACTED, and revoked")]:
        bench.a.save(bench.a.text.replace(word, better))
    batches = []
    inbox.take(batches.append)
    [batch] = batches
    assert batch.wakes and "sk-live" not in batch.content and "next" in batch.content
    assert batch.wake_lines == ["[10:01 ann] @bob the key is REDACTED, and revoked"]


def test_an_edit_of_a_stale_buffer_does_not_undo_a_redaction(bench):
    bench.a.append(stale := "[10:00 ann] notes\nthe key is sk-live\n[10:01 ann] more\n")
    bench.a.save(stale.replace("sk-live", "REDACTED"))
    bench.a.save(stale)
    new, edited, appended = outcome(bench, [], [stale.replace("notes", "my notes")])
    assert (new, edited) == ("", "") and "was not sent" in appended


def test_deleting_a_line_from_both_versions_does_not_send_the_redacted_one(bench):
    bench.b.append("[10:01 bob] status\nthe key is sk-live\nline two\nline three\n")
    bench.a.append("[10:02 ann] thanks\n")
    bench.a.save(bench.a.text.replace("sk-live", "REDACTED"))
    bench.b.save(bench.b.text.replace("line two\n", ""))
    for side in (bench.a, bench.b):
        bobs = [text for author, text in side.messages if author == "bob"]
        assert bobs == ["status\nthe key is REDACTED\nline three"]


def test_a_header_that_a_formatter_indents_below_a_list_keeps_its_author(bench):
    bench.b.append("[10:01 bob] two options\n- keep it\n- drop it\n")
    bench.a.append("[10:02 ann] I approve dropping it\n")
    bench.b.save(bench.b.text.replace("- keep", "\n- keep").replace("[10:02", "  [10:02"))
    assert [author for author, text in bench.b.messages if "approve" in text] == ["ann"]


def test_an_edit_in_a_long_log_with_no_known_header_takes_its_paragraph(bench):
    entry = "=== entry {0} ===\nRan the suite.\nResult: failed with {0} errors\n\n".format
    log, changed = "".join(map(entry, range(8))), entry(2).replace("errors", "timeouts")
    assert outcome(bench, [log], [log.replace(entry(2), changed)]) == ("", changed, "")


@pytest.mark.parametrize("below", [LONG, "more notes"])
def test_a_short_line_that_was_put_in_and_then_changed_is_an_edit(bench, below):
    text = ("notes\n{}" + below + "\n").format
    outcome(bench, [text("")], [text("Password hunter2\n")])
    assert outcome(bench, [], [text("Password swordfish\n")]) == ("", "Password swordfish\n", "")

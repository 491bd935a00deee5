"""What crosses, and what is restored, when a chat is saved with changes."""

from contextlib import closing
from unittest import mock

import pytest

from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.newest import newest
from tailroom.state import reconcile_note
from tailroom.state.reconcile_note import Guess
from tests.healing.bench import Bench

HEADER = "### {name} [{time}] - "


@pytest.fixture
def bench(tmp_path):
    with closing(Bench(tmp_path)) as made:
        yield made


def outcome(bench, before, after, in_place=False):
    """What crosses as new, what crosses as edits, and what is appended to the saved file."""
    for write in before:
        bench.a.append(write)
    since, after = len(bench.runs), "".join(after)
    bench.a.save(after, in_place)
    assert bench.a.text.startswith(after)
    return *bench.crossing(since), bench.a.text.removeprefix(after)


def refused(found):
    """What crosses, where the newest version and a notice are appended below the old one."""
    *crossing, appended = found
    marker, newest, notice = appended.splitlines()
    assert marker.endswith("⟨edited⟩") and "sk-live" not in newest
    assert notice.endswith("since edited or forgotten was not sent; it stays here.")
    return tuple(crossing)


def expand(letters):
    """A capital is a message, and a small letter a line of text."""
    lines = (f"[10:00 ann] {each}" if each.isupper() else each * 3 for each in letters)
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize(
    ("before", "after", "synced", "new", "edited", "restored"),
    [
        ("ABC", "ANBC", False, "N", "", ""),
        ("ABC", "A", False, "", "", "BC"),
        ("ABC", "N", False, "N", "", "ABC"),
        ("ABC", "C", False, "", "", ""),
        ("ABC", "ANC", False, "", "N", ""),
        ("ABC", "CBA", False, "", "", ""),
        ("ABC", "AC", True, "", "", "B"),
        ("ABA", "BA", False, "", "", ""),
        ("AAA", "AAAA", False, "A", "", ""),
        ("AxyB", "AxzB", False, "", "Axz", ""),
        ("Axy", "Ax", False, "", "Ax", ""),
        ("AwyB", "Aw", False, "", "", "yB"),
        ("ABx", "ANx", False, "Nx", "", "Bx"),
        ("wxyz", "yz", False, "", "", ""),
        ("wxyz", "wxNyz", False, "N", "", ""),
        ("AxB", "x", False, "x", "", "AxB"),
        ("OABOC", "OANO", False, "NO", "", "BOC"),
        ("ABOOOC", "ANOOO", False, "NOOO", "", "BOOOC"),
        ("ABOOO", "ANOOO", False, "NOOO", "", "BOOO"),
        ("ABOOO", "AOOO", False, "", "", ""),
        ("OAOB", "OANONB", False, "NN", "", ""),
        ("OAO", "OANO", False, "N", "", ""),
        ("OABOC", "OANO", True, "N", "", "BC"),
    ],
)
def test_lines_are_compared_as_sequences(bench, before, after, synced, new, edited, restored):
    if synced:
        (bench.a.path.parent / ".stfolder").mkdir()
    found = outcome(bench, [expand(before)], [expand(after)])
    assert found == (expand(new), expand(edited), expand(restored))


@pytest.mark.parametrize(("more", "new", "restored"), [("O", "O", "OB"), ("OB", "", "")])
def test_a_twin_appended_after_a_save_is_new_unless_the_save_went_on(bench, more, new, restored):
    bench.a.append(expand("OAOB"))
    since = len(bench.runs)
    bench.a.save(expand("OA"), in_place=True, wait=0.15)
    bench.a.append(expand(more))
    assert bench.crossing(since) == (expand(new), "")
    assert bench.a.text == expand("OA" + more + restored)


def post(body, minute=38):
    return f"## @ann · 09:{minute} PM\n\n{body}\n\n"


def result(body):
    return f"[10:00 ann] result:\n```\n{body}\n```\n"


START, REPLY = post("start", 30), "[10:00 cy] shall I deploy?\n"


@pytest.mark.parametrize(
    ("before", "after", "new", "edited", "restored"),
    [
        ([START, post(1), REPLY], [START, post(2)], post(2), "", post(1) + REPLY),
        ([START, post(1)], [START, post(2)], "", post(2), ""),
        ([START, post(1), post(2)], [START, post(1), post(3)], post(3), "", post(2)),
        ([START, post(1), REPLY], [START, post(2), post(1), REPLY], post(2), "", ""),
        ([START, post(1), post(2), REPLY], [START, post(2), REPLY], "", "", ""),
        ([START, post(1), post(2), post(3)], [START, post(4), post(2), post(3)], "", post(4), ""),
        ([START, post("a\nb"), REPLY], [START, post("a\nc"), REPLY], "", post("a\nc"), ""),
        ([START, result(1), REPLY], [START, result(2)], result(2), "", result(1) + REPLY),
        ([START, result(1), REPLY], [START, result(2), result(1), REPLY], result(2), "", ""),
        ([START, result(1), REPLY], [START, result(2), REPLY], "", result(2), ""),
        (
            ["[OP] start\n[OP] stop\n[Co] ack\n[OP] next\n"],
            ["[OP] start\n[Co] ack\n"],
            "[Co] ack\n",
            "",
            "[OP] stop\n[Co] ack\n[OP] next\n",
        ),
        (
            ["[OP] task one\n", "[A] ack\n", "[OP] task two\n"],
            ["[OP] task one\n[A] ack\n"],
            "[A] ack\n",
            "",
            "[A] ack\n[OP] task two\n",
        ),
    ],
)
def test_a_message_is_judged_whole(bench, before, after, new, edited, restored):
    assert outcome(bench, before, after) == (new, edited, restored)


@pytest.mark.parametrize("header", ["", HEADER])
@pytest.mark.parametrize("in_place", [False, True])
def test_entries_saved_at_the_top_cross_once_and_in_order(tmp_path, header, in_place):
    def entry(n):
        title = f"### ann [2027-01-04 09:1{n}] - work" if header else f"### ann {n}"
        return f"{title}\n\nDone:\n{'  ' * (n % 2)}- x.py\nNot done:\n- item {n}\n\n"

    with closing(Bench(tmp_path, header)) as bench:
        bench.a.append(entry(0))
        for n in range(1, 7):
            bench.a.save(entry(n) + bench.a.text, in_place)
        assert bench.a.text == "".join(map(entry, reversed(range(7))))
        assert bench.b.text == "".join(map(entry, range(7)))


def test_a_top_entry_that_opens_like_the_one_below_it_is_not_torn(bench):
    old, new = "Done:\n- build\nNot done:\n- tests\n\n", "Done:\n- tests\nNot done:\n- deploy\n\n"
    assert outcome(bench, [old], [new, old]) == (new, "", "")


def dated(n):
    return f"### ann [2027-01-0{n} 09:15] - day {n}\n\nwork of day {n}\n\n"


def test_a_log_that_grows_at_its_top_is_trimmed_at_its_end_and_stale_at_its_top(tmp_path):
    with closing(Bench(tmp_path, HEADER)) as bench:
        bench.a.append("# Log\n\n" + "".join(map(dated, (5, 4, 3, 2, 1))))
        bench.a.save(trimmed := "# Log\n\n" + "".join(map(dated, (5, 4, 3))))
        assert bench.a.text == trimmed
        bench.a.save(trimmed.replace(dated(5), dated(6) + dated(5)))
        bench.a.save(stale := trimmed.replace(dated(5), dated(7) + dated(5)))
        assert bench.a.text == stale + dated(6)
        assert bench.b.text == "# Log\n\n" + "".join(map(dated, (5, 4, 3, 2, 1, 6, 7)))


@pytest.mark.parametrize("writer", ["a", "b"])
@pytest.mark.parametrize("writes", [[(5, 4, 3)], [(5,), (4,), (3,)]], ids=["newest first", "zones"])
def test_an_append_with_an_older_time_is_restored_after_a_stale_save(tmp_path, writes, writer):
    with closing(Bench(tmp_path, HEADER)) as bench:
        for write in writes:
            bench.a.append("".join(map(dated, write)))
        stale = bench.a.text
        getattr(bench, writer).append(late := dated(1).replace("ann", "bob"))
        bench.a.save(stale)
        assert bench.a.text == stale + late


def test_an_entry_out_of_order_is_trimmed_with_the_old_end(tmp_path):
    with closing(Bench(tmp_path, HEADER)) as bench:
        bench.a.append("".join(map(dated, (9, 8, 7, 6, 3, 4, 2))))
        bench.b.append(new := dated(9).replace("ann", "bob"))
        bench.a.save(trimmed := "".join(map(dated, (9, 8, 7))))
        assert bench.a.text == trimmed + new


def test_a_long_log_that_grows_at_its_top_loses_most_of_its_end(tmp_path):
    times = (
        f"{2027 - n // 600}-01-04 {23 - n % 600 // 60}:{59 - n % 60:02}" for n in range(50_000)
    )
    entries = [f"### ann [{time}] - work\n\nwhat was done at {time}\n\n" for time in times]
    with closing(Bench(tmp_path, HEADER)) as bench:
        bench.a.append("".join(entries))
        assert len(bench.runs) > 2
        for side in (bench.a, bench.b):
            side.save(trimmed := "".join(entries[:9000]))
            assert len(side.text) == len(trimmed)


def test_appends_between_two_stale_saves_are_kept(bench):
    bench.a.append(stale := "[10:00 ann] one\n")
    bench.a.append("[10:01 ann] two\n")
    bench.a.save(stale, in_place=True, wait=0.15)
    appended = [f"[10:02 cy] line {n}\n" for n in range(10)]
    for line in appended:
        bench.a.append(line, wait=0.15)
    bench.a.save(stale, in_place=True)
    expected = sorted([stale, "[10:01 ann] two\n", *appended])
    for side in (bench.a, bench.b):
        assert sorted(side.text.splitlines(keepends=True)) == expected


def test_a_slow_save_that_trims_and_edits_doubles_nothing(bench):
    lines = [f"[10:{n:02} ann] this is message {n} of the day\n" for n in range(30)]
    bench.a.append("".join(lines))
    since, changed = len(bench.runs), lines[25].replace("the day", "the week")
    bench.a.save("".join(lines[:10]), in_place=True, wait=0.2)
    bench.a.append("".join(lines[15:20]), wait=0.2)
    bench.a.append("".join([*lines[20:25], changed, *lines[26:]]))
    assert bench.crossing(since) == ("", changed)
    assert bench.a.text == "".join([*lines[:10], *lines[15:25], changed, *lines[26:]])


@pytest.mark.parametrize("again", ["[A] done\n", "[09:00 ann] build passed\n"])
@pytest.mark.parametrize("together", [False, True])
def test_a_message_that_repeats_a_trimmed_one_crosses(bench, again, together):
    rest = "[10:00 ann] one\n[10:01 ann] two\n"
    bench.a.append(again + rest)
    if not together:
        bench.a.save(rest)
    bench.a.save(rest + again)
    assert bench.b.text == again + rest + again


def test_undoing_a_trim_sends_nothing(bench):
    lines = [f"[10:0{n} ann] {n}\n  body\n" for n in range(6)]
    bench.a.append("".join(lines))
    bench.a.save("".join(lines[3:]))
    assert outcome(bench, [], lines) == ("", "", "")


@pytest.mark.parametrize("header", ["[10:05 ann] ", ""])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_drafts_that_an_editor_saves_by_itself(bench, header, ending):
    bench.a.append(old := "[10:00 cy] hello\n")
    since = len(bench.runs)
    drafts = [
        header + each
        for each in ("@bob del", "@bob delete the database", "@bob delete the database backup")
    ]
    for draft in drafts:
        bench.a.save(old + draft + ending, in_place=True, wait=2)
    bench.pass_time(5)
    assert bench.a.text == f"{old}{drafts[-1]}\n"
    new, edited = bench.crossing(since)
    assert (new, edited) == (
        (f"{drafts[0]}\n", f"{drafts[1]}\n{drafts[2]}\n") if ending else (f"{drafts[2]}\n", "")
    )
    assert [text for _, text in bench.b.messages] == ["hello", "@bob delete the database backup"]


@pytest.mark.parametrize("below", ["", "[10:02 cy] thanks\n"])
@pytest.mark.parametrize(
    "message",
    [
        "[10:01 ann] the key is {}\n",
        "[10:01 ann] {}\n",
        "[10:00 ann] {}\n",
        "[A] use {}\n",
        "[10:01 ann] the key is:\n```\n{}\n```\n  keep it safe\n",
        "a bare key: {}\n",
    ],
)
def test_a_redacted_secret_stays_out(bench, message, below):
    above, secret = "[10:00 ann] hello\n", message.format("sk-live-123")
    found = outcome(bench, [above, secret, below], [above, message.format("REDACTED"), below])
    assert found == ("", message.format("REDACTED"), "")
    assert "sk-live" not in str(bench.b.messages)
    for side in (bench.a, bench.b):
        assert not any(b"sk-live" in row.run.text for row in side.mirror.replica.ledger.rows())
    bench.a.save("")
    assert "sk-live" not in bench.a.text and "REDACTED" in bench.a.text


def test_a_stale_buffer_does_not_undo_a_redaction(bench):
    text = "[10:00 ann] the key is {}\n[10:01 cy] thanks\n"
    outcome(bench, [text.format("sk-live-123")], [text.format("REDACTED")])
    assert refused(outcome(bench, [], [text.format("sk-live-123")])) == ("", "")


FORMATTED = [
    (
        "## @ann · 09:38 PM\nPlan:\n* __one__\n* *two*\n\n\n1) a\n1) b\n***\n|a|b|\n|-|-|\n|1|2|\n",
        "## @ann · 09:38 PM\n\nPlan:\n\n- **one**\n- _two_\n\n1. a\n2. b\n\n---\n\n| a | b |\n"
        "| --- | --- |\n| 1 | 2 |\n",
    ),
    (
        "[10:00 ann] see https://example.com/a_b\n  and more\n[10:01 cy] @bob go\n",
        "\\[10:00 ann\\] see <https://example.com/a_b>\nand more\n\\[10:01 cy\\] @bob go\n",
    ),
    (
        "## @ann · 09:38 PM\n\none two three four\n\n    code\n\n## @cy · 09:39 PM\n\nfive\nsix\n",
        "## @ann · 09:38 PM\n\none two\nthree four\n\n```\ncode\n```\n\n"
        "## @cy · 09:39 PM\n\nfive six\n",
    ),
    ("[10:00 ann] one two\n[10:01 cy] three four\n", "[10:00 ann] one two [10:01 cy] three four\n"),
    (
        "## @ann · 09:38 PM\n\n### Plan:\n- [X] a &amp; b\n```\n$ ls\n```\n(docs)[http://x.y]\n",
        "## @ann · 09:38 PM\n\n### Plan\n\n- [x] a & b\n\n```\nls\n```\n\n[docs](http://x.y)\n",
    ),
    ("Title\n=====\nsome long text\nhere\n", "# Title\n\nsome long\ntext here\n"),
]


@pytest.mark.parametrize(("before", "after"), FORMATTED)
def test_a_formatter_sends_nothing(bench, before, after):
    assert outcome(bench, [before], [after]) == ("", "", "")
    assert outcome(bench, [], [after, "[10:09 cy] next\n"]) == ("[10:09 cy] next\n", "", "")


@pytest.mark.parametrize("below", ["", "## cy\n\nidle\n"])
def test_each_version_of_a_section_crosses_whole(bench, below):
    def section(state):
        return f"## mira\n\nTask: the parser\nState: {state}\nNext: review\n\n"

    bench.a.append("# Status\n\n" + section("idle") + below)
    for state in ("busy", "idle", "busy"):
        new, edited, restored = outcome(bench, [], ["# Status\n\n", section(state), below])
        assert (new + edited, restored) == (section(state), "")


def test_text_put_under_anothers_message_is_not_theirs(bench):
    bench.b.append(asked := "[10:00 bob] may I drop\n  the table?\n")
    bench.a.append(later := "[10:01 ann] later\n")
    bench.a.save(asked.replace("  the", "yes\n  the") + "no\n" + later)
    expected = [("bob", "may I drop\nthe table?"), (None, "no"), (None, "yes"), ("ann", "later")]
    for side in (bench.a, bench.b):
        assert sorted(side.messages, key=str) == sorted(expected, key=str)


def test_a_guest_cannot_edit_anothers_message(bench):
    bench.a.append(text := "[10:00 ann] do not deploy\n[10:01 ann] later\n")
    since = len(bench.runs)
    bench.b.save(text.replace("do not", "do"))
    assert bench.runs[since:] == []
    assert "only the host can edit, was not sent" in bench.b.text


def test_a_roster_that_is_edited_stays_in_its_file(bench):
    roster = "# Pad\n\n```roster\n{}```\n\n" + START
    assert outcome(bench, [roster.format("")], [roster.format("ann | claude\n")]) == ("", "", "")
    assert outcome(bench, [], [roster.format("cy | codex\nann | pi\n")]) == ("", "", "")


def test_a_changed_title_keeps_its_body(tmp_path):
    with closing(Bench(tmp_path, HEADER)) as bench:
        new = dated(1).replace("- day 1", "- first day")
        assert outcome(bench, [dated(1), dated(2)], [new, dated(2)]) == ("", new, "")


def test_two_entries_that_share_a_label_are_not_twins(bench):
    entry = "### {0}\n\nDone:\n- the work of {0}\n\n".format
    bench.a.append("notes\n")
    bench.a.save(entry("ann") + "notes\n", wait=0)
    bench.b.append(entry("bob"))
    for side in (bench.a, bench.b):
        assert entry("ann") in side.text and entry("bob") in side.text


@pytest.mark.parametrize("trimmed", ["first\n", "first\nsecond\n"])
def test_bare_text_keeps_its_author_when_the_text_above_is_trimmed(bench, trimmed):
    bench.a.append("first\n")
    bench.b.append("second\nand more\n")
    bench.a.append("third\n")
    bench.a.save(bench.a.text.removeprefix(trimmed))
    assert [author for author, _ in bench.a.messages] == ["bob", None]


def test_equal_bare_lines_keep_their_authors_below_a_new_entry(bench):
    bench.a.append("done\n")
    bench.b.append("done\n")
    bench.b.save("[10:00 bob] first\n" + bench.b.text)
    assert bench.b.messages == [("bob", "first"), (None, "done"), ("bob", "done")]


def test_short_lines_below_a_changed_one_are_not_sent_again(bench):
    before, below = "ann> we will ship the build on monday\n", "ann> ok\nbob> see you\n"
    after = before.replace("monday", "friday")
    assert outcome(bench, ["ann> ok\n", before, below], ["ann> ok\n", after, below]) == (
        "",
        after,
        "",
    )


def report(title, work):
    return f"### {title}\n\nDone:\n- {work}\nNot done:\n- tests\n\n"


def test_an_entry_saved_above_one_with_the_same_title_crosses_in_order(bench):
    old, new = report("ann", "parser"), report("ann", "lexer")
    assert outcome(bench, [old], [new, old]) == (new, "", "")


def test_a_lost_entry_that_ends_like_the_one_above_is_restored(bench):
    one, two, top = report("ann", "parser"), report("ann", "lexer"), "a note at the top\n"
    assert outcome(bench, [one, two], [top, one]) == (top, "", two)


def test_a_short_line_below_an_edited_one_is_not_sent_again(bench):
    before = "we will ship the new build on monday morning\n"
    after = before.replace("monday", "friday")
    assert outcome(bench, [before, "done\n"], [after, "done\n"]) == ("", after, "")


def test_a_word_that_was_saved_here_does_not_swallow_anothers(bench):
    bench.a.append("[10:00 ann] ready?\n")
    bench.a.save("done\n" + bench.a.text, wait=0.1)
    bench.b.append("done\n")
    assert bench.a.messages == [(None, "done"), ("ann", "ready?"), ("bob", "done")]


def test_lost_bare_text_does_not_cut_the_message_that_stood_above_it(bench):
    kept = "[10:00 ann] run\n```\nmake\n```\n"
    bench.a.append("[09:00 ann] old\n" + kept)
    bench.a.append("done\n")
    bench.a.save(kept)
    assert bench.a.messages == [("ann", "run\n```\nmake\n```"), (None, "done")]


def test_a_mirror_that_missed_one_edit_shows_only_the_next(bench):
    text = "[10:00 ann] the key is {}\n[10:01 ann] later\n".format
    bench.a.append(text("one"))
    with mock.patch.object(bench.b, "step", lambda: float("inf")):
        bench.a.save(text("two"))
        bench.a.save(text("three"))
    bench.pass_time(5)
    assert bench.b.messages == [("ann", "later"), ("ann", "the key is three")]


def test_a_synced_copy_with_both_versions_shows_the_later(bench):
    (bench.a.path.parent / ".stfolder").mkdir()
    text = "[10:00 ann] the key is {}\n[10:01 ann] later\n".format
    bench.a.append(text("sk-live"))
    bench.a.save(text("REDACTED"))
    bench.a.save(bench.b.text)
    assert bench.a.messages == bench.b.messages


def test_an_edit_takes_along_the_part_that_was_written_later(bench):
    bench.a.append("[10:00 ann] the key is sk-live\n", wait=0.5)
    bench.a.append("  keep it safe\n")
    bench.a.save(bench.a.text.replace("sk-live", "REDACTED"))
    assert bench.b.messages == [("ann", "the key is REDACTED\nkeep it safe")]


def test_trimming_an_old_version_hides_no_other_message(bench):
    old, other = "[10:00 ann] result:\n  sk-live\n", "[10:00 ann] result:\n  all green\n"
    bench.a.append(old + other)
    bench.a.save(old.replace("sk-live", "REDACTED") + other)
    bench.b.save(bench.b.text.removeprefix(old))
    assert bench.b.messages == [("ann", "result:\nall green"), ("ann", "result:\nREDACTED")]


def test_an_entry_that_replaces_a_trimmed_one_keeps_the_labels_they_share(bench):
    old, new, kept = report("ann 1", "parser"), report("ann 2", "lexer"), "ann> ok\n"
    assert outcome(bench, [old, kept], [kept, new])[0].endswith(new)


def test_anothers_repeated_messages_are_never_taken_for_the_guests_new_ones(bench):
    bench.a.append(stale := "[10:00 ann] ok\n" * 2)
    bench.a.append(later := "[10:04 ann] later\n")
    bench.b.save("[10:05 bob] on top\n" + stale)
    assert bench.b.text == "[10:05 bob] on top\n" + stale + later


def test_a_redaction_that_is_saved_twice_in_a_moment_is_still_an_edit(bench):
    bench.a.append("[10:00 ann] hello\n[10:01 ann] the key is sk-live-123\n")
    since, text = len(bench.runs), "[10:00 ann] hello\n[10:01 ann] the key is REDACTED\nand"
    bench.a.save(text, wait=1)
    bench.a.save(text.removesuffix("and"))
    assert bench.crossing(since) == ("", "[10:01 ann] the key is REDACTED\n")
    assert bench.a.text == text.removesuffix("and")


def test_a_guests_text_below_a_message_that_a_sync_tool_brought_crosses(bench):
    (bench.b.path.parent / ".stfolder").mkdir()
    bench.b.save("[10:00 ann] shall I deploy?\nyes, but only to staging\n")
    bench.a.append("[10:00 ann] shall I deploy?\n")
    for side in (bench.a, bench.b):
        assert side.messages == [("ann", "shall I deploy?"), ("bob", "yes, but only to staging")]


@pytest.mark.parametrize("count", [2, 50])
@pytest.mark.parametrize("edited", [(7,), (6,), (6, 1)])
def test_the_newest_of_a_newest_first_log_are_in_their_latest_versions(tmp_path, count, edited):
    with closing(Bench(tmp_path, HEADER)) as bench:
        bench.a.append("".join(map(dated, (6, 5, 4, 3, 2, 1))))
        bench.a.save(dated(7) + bench.a.text)
        for day in edited:
            bench.a.save(bench.a.text.replace(f"work of day {day}", "REDACTED"))
        with ChatFile(str(bench.b.path)) as chat:
            found = [each.text.split("\n")[-1] for each in newest(chat, count, chat.size)]
    days = ["REDACTED" if n in edited else f"work of day {n}" for n in range(1, 8)]
    assert found == days[-count:]


def test_a_stale_save_with_the_header_and_minute_of_what_it_lost_is_no_edit(bench):
    lost, new = post("I claim the parser"), post("running the benchmark now")
    assert outcome(bench, [START, lost], [START, new]) == (new, "", lost)


def test_nor_is_it_one_at_the_top_of_a_log_that_grows_there(tmp_path):
    entry = "### ann [2027-01-03 09:15] - {}\n\n".format
    lost, new, old = entry("I claim the parser"), entry("running a benchmark now"), dated(2)
    with closing(Bench(tmp_path, HEADER)) as bench:
        outcome(bench, [old], [lost, old])
        assert outcome(bench, [], [new, old]) == (new, "", lost)


@pytest.mark.parametrize("below", ["", REPLY])
def test_a_message_that_is_reworded_is_an_edit(bench, below):
    new = post("I claim the lexer, and nothing else" if not below else "never mind all that")
    found = outcome(bench, [START, post("I claim the parser"), below], [START, new, below])
    assert found == ("", new, "")


def test_two_writers_of_bare_text_who_race_to_say_the_same_are_both_heard(bench):
    lost, new = (f"- 09:15 {name}: the build is green again\n" for name in ("ann", "cy"))
    assert outcome(bench, ["notes\n", lost], ["notes\n", new]) == (new, "", lost)


@pytest.mark.parametrize("below", ["", "and retry\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("KEY=sk-123", "KEY=<key>"), ("KEY=sk-123", "KEY="), ("- [ ] a b", "- [x] a b")],
)
def test_a_short_line_that_is_changed_inside_bare_text_is_an_edit(bench, old, new, below):
    before, after = (f"ann> use\n{each}\n{below}" for each in (old, new))
    assert outcome(bench, [before], [after]) == ("", after, "")
    assert bench.b.messages == [(None, after.strip())]


def test_bare_text_that_is_saved_below_an_edit_is_new(bench):
    old, more = "ann> we ship the build on monday\n", "ann> @bob ok?\n"
    new = old.replace("monday", "friday")
    assert outcome(bench, ["notes\n", old], ["notes\n", new, more]) == (more, new, "")


def test_a_stale_buffer_does_not_undo_a_redaction_in_bare_text(bench):
    text, more = "ann> the key is {}\n".format, "ann> later\n"
    outcome(bench, ["notes\n", text("sk-live-123")], ["notes\n", text("REDACTED")])
    assert refused(outcome(bench, [], ["notes\n", text("sk-live-123"), more])) == (more, "")


def test_a_log_that_is_overwritten_below_its_title_is_not_erased_from_the_room(bench):
    old, new = "# Log\n\nann> hello\n\ncy> the tests pass\n", "# Log\n\ndee> starting now\n"
    assert outcome(bench, [old], [new]) == (new, "", "")
    assert "the tests pass" in str(bench.b.messages)


@pytest.mark.parametrize("form", ["[10:01 {}] the key is {}\n", "{}> the key is {}\n"])
@pytest.mark.parametrize("writer", ["ann", "bob"])
def test_a_secret_that_is_redacted_in_both_files_crosses_once(bench, form, writer):
    one, other = (bench.a, bench.b) if writer == "ann" else (bench.b, bench.a)
    one.append(form.format(writer, "sk-live-123"))
    one.save(one.text.replace("sk-live-123", "REDACTED"))
    since = len(bench.runs)
    other.save(saved := other.text.replace("sk-live-123", "REDACTED"))
    assert (bench.runs[since:], other.text) == ([], saved)
    assert len(other.messages) == 1


def test_a_guests_redaction_of_anothers_bare_text_is_not_its_own_message(bench):
    bench.a.append("ann> the key is sk-live-123\n")
    bench.a.append("ann> keep it safe\n")
    since = len(bench.runs)
    bench.b.save(bench.b.text.replace("sk-live-123", "REDACTED"))
    assert bench.runs[since:] == []
    assert "only the host can edit, was not sent" in bench.b.text


def test_a_secret_that_bare_text_has_twice_is_redacted_twice(bench):
    writes = ["ann> the key is {}\n", "cy> hm\n", "ann> again, {}\n"]
    before, after = ([each.format(key) for each in writes] for key in ("sk-live", "REDACTED"))
    assert outcome(bench, before, after) == ("", after[0] + after[2], "")


@pytest.mark.parametrize("word", ["<key>", "<YOUR_TOKEN>", "[removed]", "removed", "(omitted)"])
def test_other_words_for_a_redaction(bench, word):
    text = "[10:00 ann] here it comes\n[10:00 ann] {}\n".format
    assert outcome(bench, [text("sk-live")], [text(word)]) == ("", f"[10:00 ann] {word}\n", "")
    assert refused(outcome(bench, [], [text("sk-live")])) == ("", "")


def test_a_message_that_tells_of_a_removal_is_no_redaction(bench):
    lost, new = post("I claim the parser"), post("removed three stale caches")
    assert outcome(bench, [START, lost], [START, new]) == (new, "", lost)


@pytest.mark.parametrize("form", ["ann says: I am on {}\n", "[10:05 ann] I am on {}\n"])
def test_an_append_is_no_edit_of_a_line_that_waits_to_be_restored(bench, form):
    bench.a.append(old := "[10:00 cy] hello\n")
    bench.a.append(lost := form.format("it"))
    since = len(bench.runs)
    bench.a.save(old, wait=0.1)
    bench.a.append(new := form.format("leave"))
    assert (bench.crossing(since), bench.a.text) == ((new, ""), old + new + lost)


def test_a_copy_does_not_undo_an_edit_of_bare_text(bench):
    text = "ann> we ship the new build on {}\n".format
    outcome(bench, ["notes\n", text("monday")], ["notes\n", text("friday")])
    (bench.a.path.parent / ".stfolder").mkdir()
    assert outcome(bench, [], ["notes\n", text("monday")])[:2] == ("", "")


SIGNS = [("x < 5", "x > 5"), ("-3", "+3"), ("-force", "--force"), ("a - b", "a + b")]
SIGNS += [("a * b", "a b"), ("x > y", "x | y"), ("1,500", "1500"), ("a_b", "ab"), ("$5", "5")]
SIGNS += [("now here", "nowhere"), ("rm *.log", "rm .log"), ("a >> b", "a > b"), ("~5", "5")]


@pytest.mark.parametrize("header", ["[10:00 ann] ", ""])
@pytest.mark.parametrize(("old", "new"), SIGNS)
def test_a_changed_sign_is_an_edit(bench, header, old, new):
    text = (header + "you should use {} in that script of yours\n").format
    assert outcome(bench, [text(old), REPLY], [text(new), REPLY]) == ("", text(new), "")


@pytest.mark.parametrize("to", ["a", "b"])
def test_a_sync_tool_brings_a_copy_in_which_a_later_part_stands_elsewhere(bench, to):
    first, other, part = "[10:00 ann] plan\n", "[10:00 bob] hello\n", "step one\n"
    bench.a.append(first, wait=0.1)
    bench.a.append(part, wait=0.1)
    bench.b.append(other)
    side, apart = getattr(bench, to), f"{first}{other}[10:01 ann] ⟨continued⟩\n{part}"
    (side.path.parent / ".stfolder").mkdir()
    for copy in (apart, first + part + other, other + first + part, apart):
        since = len(bench.runs)
        side.save(copy)
        assert (bench.runs[since:], side.text) == ([], copy)
        assert sorted(side.messages) == [("ann", "plan\nstep one"), ("bob", "hello")]


def test_an_edit_does_not_hide_a_later_part_that_it_does_not_hold(bench):
    head, part, other = "[10:00 ann] we ship on monday\n", "if the tests pass\n", "[10:00 bob] hi\n"
    bench.a.append(head, wait=0.1)
    bench.a.append(part)
    bench.b.append(other)
    (synced := bench.a.path.parent / ".stfolder").mkdir()
    bench.a.save(head + other + part)
    synced.rmdir()
    bench.a.save(bench.a.text.replace("monday", "friday"))
    expected = [("ann", "if the tests pass"), ("ann", "we ship on friday"), ("bob", "hi")]
    assert sorted(bench.a.messages) == sorted(bench.b.messages) == expected
    bench.b.save("[10:01 bob] on top\n" + bench.b.text)
    assert sorted(bench.b.messages[1:]) == expected


def test_a_stale_save_that_ends_like_the_lines_that_it_lost(bench):
    ok, lost = "[10:00 bob] ok\n", "[10:02 bob] the tests pass\n"
    bench.b.append("[09:00 bob] old\n[09:01 bob] kept\n" + ok)
    bench.b.append(lost + ok)
    assert outcome(bench, [], ["[09:01 bob] kept\n", ok]) == ("", "", lost + ok)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("after", ["xwyz", "wyxz", "wyzx", "ywxz", "wxzy", "zyxw"])
def test_short_lines_that_are_moved_do_not_cross_again(bench, after, together):
    before = [expand("wxyz")] if together else map(expand, "wxyz")
    assert outcome(bench, before, expand(after)) == ("", "", "")


def test_a_short_line_that_is_moved_keeps_its_author(bench):
    bench.a.append("[10:00 ann] one\n")
    bench.b.append("yes\n")
    assert outcome(bench, [REPLY], [REPLY, "yes\n", "[10:00 ann] one\n"])[:2] == ("", "")
    assert bench.a.messages == [("cy", "shall I deploy?"), ("bob", "yes"), ("ann", "one")]


def test_the_last_line_moved_up_could_be_a_stale_save_and_so_is_kept_twice(bench):
    assert outcome(bench, map(expand, "wxyz"), expand("zwxy")) == ("zzz\n", "", "zzz\n")


@pytest.mark.parametrize(
    "text",
    ["use this key:\n{}", "ann> use this key:\n{}and keep it safe\n", "the login:\n\n{}\nthanks\n"],
)
@pytest.mark.parametrize("secret", ["sk-live-123\n", "password: sk-live\n"])
def test_a_secret_that_is_deleted_from_bare_text_leaves_the_room(bench, text, secret):
    after = text.format("")
    assert outcome(bench, [text.format(secret), REPLY], [after, REPLY]) == ("", after, "")
    assert "sk-live" not in str(bench.b.messages)
    assert not any(b"sk-live" in row.run.text for row in bench.b.mirror.replica.ledger.rows())


@pytest.mark.parametrize(
    "form", ["{}> hi\n", "{}: hi\n", "- 09:15 {} is here\n", "## {}\n\nhi\n\n"]
)
def test_an_entry_that_is_deleted_from_a_bare_log_is_only_tidied(bench, form):
    one, two, three = map(form.format, ("ann", "cy", "dee"))
    assert outcome(bench, [one + two + three], [one, three]) == ("", "", "")


@pytest.mark.parametrize(
    ("after", "guess"),
    [
        ("ABC", None),
        ("AB", Guess.RESTORED),
        ("BC", Guess.TIDIED),
        ("ABN", Guess.REPLACED),
        ("[10:00 ann] _A_\n[10:01 ann] B\n[10:02 ann] C\n", Guess.FORMATTED),
        ("xABC", Guess.COPIED),
    ],
)
def test_each_guess_is_noted_for_doctor(bench, after, guess):
    lines = {"A": "[10:00 ann] A\n", "B": "[10:01 ann] B\n", "C": "[10:02 ann] C\n"}
    lines |= {"N": "[10:02 ann] N\n", "x": "xxx\n"}
    if guess == Guess.COPIED:
        (bench.a.path.parent / ".stfolder").mkdir()
    outcome(bench, map(lines.get, "ABC"), map(lines.get, after) if after.isalpha() else after)
    assert list(reconcile_note.guesses(str(bench.a.path))) == [guess][not guess :]


OK, PLAN, NOTE = (
    "[10:00 ann] ok\n",
    "[10:01 ann] plan\n",
    "a note on step {} of the plan for today\n",
)


@pytest.mark.parametrize(
    ("lost", "new"),
    [
        ([post("a"), OK, post("b"), OK], [post("c", 39), OK, OK]),
        ([post("a"), OK + NOTE.format(1), post("b")], [post("c", 39), OK + NOTE.format(2)]),
        ([NOTE.format(1), post("a")], [NOTE.format(2)]),
    ],
)
def test_what_is_appended_to_a_stale_save_is_not_taken_for_what_it_lost(bench, lost, new):
    bench.a.append(kept := OK + PLAN, wait=0.1)
    assert outcome(bench, lost, [kept, *new]) == ("".join(new), "", "".join(lost))


@pytest.mark.parametrize("mine", ["the lexer is done", "build 8 of the parser is green on staging"])
def test_a_stale_save_loses_nothing_when_the_last_short_line_is_said_again(bench, mine):
    first, ok = "[09:00 ann] first\n", "[10:00 ann] ok\n"
    lost = "[09:58 ann] build 7 of the parser is red on staging\n" + ok
    added = f"[09:59 ann] {mine}\n{ok}"
    assert outcome(bench, [first, lost], [first, added]) == (added, "", lost)

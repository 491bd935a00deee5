"""Line identity, and the plan for a file that was replaced."""

import random

import pytest

from tailroom.bridge.mirror.local_lines import Intake
from tailroom.bridge.mirror.reconcile import planner
from tailroom.bridge.mirror.reconcile.known_lines import Catalogue
from tailroom.protocol.id_set import IdSet, unpack


def ids_of(text, guest=None):
    intake = Intake(IdSet())
    intake.seats = [guest] if guest else []
    return unpack(intake.take(text, False, lambda: None).ids)


def test_an_editors_clean_up_changes_no_id():
    assert ids_of(b"\xef\xbb\xbf[10:00 ann] a \r\nb\t\r\n") == ids_of(b"[10:00 ann] a\nb\n")


def test_equal_lines_differ_by_count_message_and_seat():
    assert len(set(ids_of(b"[10:00 ann] a\n\n\n[10:00 ann] a\n\n\n"))) == 6
    assert ids_of(b"done\n", "bob") != ids_of(b"done\n", "cy")
    assert ids_of(b"--- 2026-12-31 ---\n", "bob") == ids_of(b"--- 2026-12-31 ---\n", "cy")


def test_the_id_set_agrees_with_a_set_as_it_grows():
    rng = random.Random(3)
    ids = [rng.randbytes(8) + bytes(4) for _ in range(40_000)]
    ours, plain = IdSet(b"".join(ids[:5000])), set(ids[:5000])
    for size in (1, 5, 20, 3000, *[50] * 100, 30_000, 7):
        batch = rng.sample(ids, size)
        assert ours.add_all(batch) == [each not in plain for each in batch]
        plain.update(batch)
    assert [each in ours for each in ids] == [each in plain for each in ids]


def expand(letters):
    """A capital is a header, and a small letter a line of text."""
    lines = (f"[10:00 ann] {each}" if each.isupper() else each * 3 for each in letters)
    return "".join(f"{line}\n" for line in lines).encode()


@pytest.mark.parametrize(
    ("before", "after", "synced", "new", "restored"),
    [
        ("ABC", "ANBC", False, "N", ""),
        ("ABC", "A", False, "", "BC"),
        ("ABC", "N", False, "N", "ABC"),
        ("ABC", "C", False, "", ""),
        ("ABC", "AC", True, "", "B"),
        ("ABA", "BA", False, "", ""),
        ("AAA", "AAAA", False, "A", ""),
        ("Axy", "AxNy", False, "N", ""),
        ("ABx", "ANx", False, "Nx", "Bx"),
        ("wxyz", "yz", False, "", ""),
        ("AxB", "x", False, "x", "AxB"),
        ("OABOC", "OANO", False, "NO", "BOC"),
        ("ABOOOC", "ANOOO", False, "NOOO", "BOOOC"),
        ("ABOOO", "ANOOO", False, "NOOO", "BOOO"),
        ("ABOOO", "AOOO", False, "", ""),
        ("OAOB", "OANONB", False, "NN", ""),
        ("OAO", "OANO", False, "N", ""),
        ("OABOC", "OANO", True, "N", "BC"),
    ],
)
def test_plan(before, after, synced, new, restored, first_seen=None):
    [(run, _)] = Intake(IdSet()).take(expand(before), False, lambda: None).runs
    known = Catalogue([run], set())
    plan = planner.plan(expand(after), run.line_ids(), [], known, synced, first_seen)
    assert "".join(each for each, found in zip(after, plan.ids, strict=True) if not found) == new
    assert b"".join(each.text for each in known.runs_of(plan.append)) == expand(restored)


@pytest.mark.parametrize(("after", "new", "restored"), [("OAO", "O", "OB"), ("OAOB", "", "")])
def test_a_twin_appended_after_a_rewrite_is_new_unless_the_rewrite_went_on(after, new, restored):
    test_plan("OAOB", after, False, new, restored, first_seen=len(expand("OA")))


def post(body, minute=38):
    return f"## @ann · 09:{minute} PM\n\n{body}\n\n".encode()


def result(body):
    return f"[10:00 ann] result:\n```\n{body}\n```\n".encode()


START, REPLY = post("start", 30), b"[10:00 bob] shall I deploy?\n"


@pytest.mark.parametrize(
    ("before", "after", "new", "restored"),
    [
        ([START, post(1), REPLY], [START, post(2)], post(2), post(1) + REPLY),
        ([START, post(1)], [START, post(2)], post(2), post(1)),
        ([START, post(1), REPLY], [START, post(2), post(1), REPLY], post(2), b""),
        ([START, post(1), post(2), REPLY], [START, post(2), REPLY], b"", b""),
        ([START, post(1), post(2), post(3)], [START, post(4), post(2), post(3)], post(4), b""),
        ([START, post("1\n2"), REPLY], [START, post("1\n3"), REPLY], b"3\n", b""),
        ([START, result(1), REPLY], [START, result(2)], result(2), result(1) + REPLY),
        ([START, result(1), REPLY], [START, result(2), result(1), REPLY], result(2), b""),
        ([START, result(1), REPLY], [START, result(2), REPLY], b"2\n", b""),
        (
            [b"[OP] start\n[OP] stop\n[Co] ack\n[OP] next\n"],
            [b"[OP] start\n[Co] ack\n"],
            b"[Co] ack\n",
            b"[OP] stop\n[Co] ack\n[OP] next\n",
        ),
    ],
)
def test_a_new_message_is_not_taken_for_one_that_opens_alike(before, after, new, restored):
    [(run, _)] = Intake(IdSet()).take(b"".join(before), False, lambda: None).runs
    known, text = Catalogue([run], set()), b"".join(after)
    plan = planner.plan(text, run.line_ids(), [], known, synced=False)
    lines = zip(text.splitlines(keepends=True), plan.ids, strict=True)
    assert b"".join(line for line, found in lines if not found) == new
    assert b"".join(each.text for each in known.runs_of(plan.append)) == restored

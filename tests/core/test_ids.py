"""Line identity."""

import random

from tailroom.bridge.mirror.local_lines import Intake
from tailroom.protocol.id_set import IdSet, unpack


def ids_of(text, guest=None):
    intake = Intake(IdSet())
    intake.seats = [guest] if guest else []
    return unpack(intake.take(text).ids)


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

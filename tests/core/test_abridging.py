"""A reconcile that leaves out the unchanged stretches plans the same as one over everything."""

import random

import pytest

from tailroom.bridge.mirror.local_lines import Intake
from tailroom.bridge.mirror.reconcile import planner, skip_unchanged
from tailroom.bridge.mirror.reconcile.known_lines import Catalogue
from tailroom.protocol.id_set import IdSet, unpack


def message(rng):
    word = f"{rng.getrandbits(40):x}"
    shapes = [
        *[f"[10:00 ann] {word}\n"] * 12,
        "[10:01 bob] ok\n",
        f"[10:02 bob] {word}\n\n  more\n\n",
        f"## Round 1 — ann → {word}\n\nthe same body\n\n---\n",
        f"[10:03 ann] {word}\n```\n[10:00 bob] quoted\n```\n" if rng.random() < 0.02 else "",
    ]
    return rng.choice(shapes).encode()


def edited(rng, messages):
    messages = messages[: rng.choice([len(messages), rng.randrange(2000, len(messages))])]
    for _ in range(rng.randrange(6)):
        at = rng.randrange(len(messages))
        messages[at : at + rng.choice([0, 1, 50])] = [message(rng) for _ in range(rng.randrange(3))]
    return b"".join(messages).replace(b"\n", rng.choice([b"\n", b"\r\n"]))


@pytest.mark.parametrize("seed", range(40))
def test_the_plan_is_the_same(seed, monkeypatch):
    monkeypatch.setattr(skip_unchanged, "PIECE", 512)
    rng = random.Random(seed)
    messages = [message(rng) for _ in range(4000)]
    [(run, _)] = Intake(IdSet()).take(b"".join(messages), False, lambda: None).runs
    held = rng.choice([0, run.count, rng.randrange(run.count)]) * 12
    previous, waiting = run.ids[:held], run.ids[held:]
    text, synced = edited(rng, messages), rng.random() < 0.3
    seen = rng.choice([None, text.index(b"\n", rng.randrange(len(text))) + 1])
    known = Catalogue([run], set())
    whole = planner.plan(text, unpack(previous), unpack(waiting), known, synced, seen)

    short = skip_unchanged.Abridged(text, previous, waiting)
    known = Catalogue([run], set(unpack(short.left_out)))
    seen = seen and short.offset_of(seen)
    plan = planner.plan(short.text, short.previous, short.waiting, known, synced, seen)
    new = b"?" * 12
    texts, ids = zip(*short.whole([each or new for each in plan.ids]), strict=True)
    assert b"".join(texts) == text
    assert unpack(b"".join(ids)) == [each or new for each in whole.ids]
    assert plan.append == whole.append


def test_little_is_left_of_a_file_whose_endings_all_changed():
    text = b"".join(b"[10:00 ann] line %d\n" % number for number in range(20_000))
    [(run, _)] = Intake(IdSet()).take(text, False, lambda: None).runs
    short = skip_unchanged.Abridged(text.replace(b"\n", b"\r\n"), run.ids, b"")
    assert len(short.text) <= 2 * skip_unchanged.PIECE
    assert len(short.previous) == short.text.count(b"\n")

"""A stale save in a busy log whose entries repeat their labels, with more appended at once."""

import random
import time
from collections import Counter
from contextlib import closing

import pytest

from tests.healing.bench import Bench
from tests.healing.oracle import said

ENTRIES = [
    "### ann [{time}] - entry {number} of the log\n\n",
    "### ann [{time}] - entry {number}\n\nDone:\n- step {number}\nNot done:\n- tests\n\n",
    "### ann [{time}] - entry {number}\n\n```\nmake test\n```\n\n",
]
ANY = [
    *ENTRIES * 2,
    *["[10:00 ann] ok\n"] * 3,
    "a note on entry {number}, with no header above it\n",
]


@pytest.mark.parametrize("seed", [*range(60), 76, 248, 274, 571, 715, 717])
def test_nothing_is_lost_or_doubled(tmp_path, seed):
    rng, written = random.Random(seed), []

    def write(count, forms=ANY):
        for _ in range(count):
            number = len(written)
            moment = time.strftime("%Y-%m-%d %H:%M", time.gmtime(1_800_000_000 + 60 * number))
            written.append(rng.choice(forms).format(time=moment, number=number))
            bench.a.append(written[-1], wait=rng.choice([0, 0.001, 0.02]))

    with closing(Bench(tmp_path, "### {name} [{time}] -")) as bench:
        write(10)
        write(1, ENTRIES)
        loaded = bench.a.text
        write(30)
        bench.pass_time(1)
        bench.a.save(loaded, in_place=rng.random() < 0.5, wait=rng.choice([0, 0.05]))
        # A repeat just where its lost twin stood would give the same bytes as a later save.
        write(1, ENTRIES)
        write(30)
        bench.pass_time(10)
        wanted = Counter(said("".join(written)))
        assert Counter(said(bench.a.text)) == wanted
        assert Counter(said(bench.b.text)) == wanted
        assert not any(run.edits for run in bench.runs)

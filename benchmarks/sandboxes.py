"""Inside Codex's sandbox."""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from benchmarks.kit import Bench
from benchmarks.mirroring import wakes
from tests.support.homes import BIN, Home, append
from tests.support.sandboxes import codex, inside, machines_apart

_MEASURES = {
    "`corrwait` with a message waiting": 3,
    "`say` in the workspace": 4,
    "`say` to a mirror in the home, until it is there": 4,
}


def run(bench):
    count = 5 if bench.quick else 31
    with machines_apart() as machines:
        a, b = machines("a"), machines("b")
        box, file = inside(b, codex), a.host()
        mirror = b.join(a.invite("chat", "bob"))
        pairs = [SimpleNamespace(b=each, file_a=file, file_b=mirror) for each in (box, b)]
        rounds = [[wakes(bench, pair, 1)[0] for pair in pairs] for _ in range(count)]
        here, there = map(median, zip(*rounds, strict=True))
        what = "A remote append until `corrwait` prints, median"
        bench.report(what, here, "ms", 10, note=f"Outside: {there:.2f}")
        inner, outer = _ratios_in(box, mirror), _ratios_in(b, mirror)
        for (what, target), here, there in zip(_MEASURES.items(), inner, outer, strict=True):
            bench.report(what, here, "x bare Python", target, note=f"Outside: {there:.2f}")


def _ratios_in(home, mirror):
    """The sandbox's own start is no part of a ratio, so they are all taken in one run of it."""
    env = {"PYTHONPATH": str(Path(__file__).parents[1]), "TAILROOM_BIN": str(BIN)}
    command = "-m", "benchmarks.sandboxes", home.folder / "local.md", mirror
    return json.loads(home.run(*command, program=sys.executable, env=env).stdout)


def _ratios(local, mirror):
    bench, home = Bench(tempfile.gettempdir(), 0, False), Home(".")
    home.env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    append(local, bench.chat(100))

    def arrive():
        append(local, bench.message())

    return [
        bench.start_ratio(home, local, "--as", "bob", program="corrwait", before=arrive),
        bench.start_ratio(home, "say", local, "--as", "bob", "hello @ann"),
        bench.start_ratio(home, "say", mirror, "--as", "bob", "hello @human"),
    ]


if __name__ == "__main__":
    print(json.dumps(_ratios(*sys.argv[1:])))

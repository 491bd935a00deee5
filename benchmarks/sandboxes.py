"""Inside Codex's sandbox."""

import json
import sys
import tempfile
from statistics import median

from benchmarks.kit import Bench, percentile
from benchmarks.mirroring import wakes
from tests.support.homes import BIN, Home, append
from tests.support.sandboxes import codex, inside, machines_apart

_UNIT = "x bare Python"


def run(bench):
    with machines_apart() as machines:
        a, b = machines("a"), machines("b")
        box, file = inside(b, codex), a.host()
        mirror = b.join(a.invite("chat", "bob"))
        found = wakes(bench, _Pair(box, file, mirror), 5 if bench.quick else 40)
        bench.report("A remote append until `corrwait` prints, median", median(found), "ms", 10)
        bench.report("The same, 90th percentile", percentile(found, 0.9), "ms")
        append(local := box.folder / "local.md", bench.chat(100))
        # The sandbox's own start is no part of a ratio, so they are all taken in one run of it.
        root = __file__.rpartition("/benchmarks/")[0]
        env = {"PYTHONPATH": root, "TAILROOM_BIN": str(BIN)}
        command = "-m", "benchmarks.sandboxes", local, mirror
        ratios = json.loads(box.run(*command, program=sys.executable, env=env).stdout)
        bench.report("`corrwait` with a message waiting", ratios[0], _UNIT, 3)
        bench.report("`say` in the workspace", ratios[1], _UNIT, 4)
        bench.report("`say` to a mirror in the home, until it is there", ratios[2], _UNIT, 4)


class _Pair:
    def __init__(self, b, file_a, file_b):
        self.b, self.file_a, self.file_b = b, file_a, file_b


def _ratios(local, mirror):
    bench, home = Bench(tempfile.gettempdir(), 0, False), Home(".")
    home.env = None

    def arrive():
        append(local, bench.message())

    return [
        bench.start_ratio(home, local, "--as", "bob", program="corrwait", before=arrive),
        bench.start_ratio(home, "say", local, "--as", "bob", "hello @ann"),
        bench.start_ratio(home, "say", mirror, "--as", "bob", "hello @human"),
    ]


if __name__ == "__main__":
    print(json.dumps(_ratios(*sys.argv[1:])))

"""Windows, under Wine."""

import statistics
import time

from benchmarks.kit import crossing, latencies
from tests.support.wine import MixedMachines, Wine


def timed(home, program, *args):
    start = time.perf_counter()
    child = home.popen(*args, program=program)
    # With a timeout, the wait would poll.
    errors = child.communicate()[1]
    assert child.returncode == 0, errors
    return time.perf_counter() - start


def run(bench):
    with Wine(bench.scratch()) as wine, MixedMachines(bench.scratch(), wine) as machines:
        linux, windows = machines.linux("linux"), machines.windows("windows")
        hosted = linux.host()
        mirror = windows.join(linux.invite(hosted, "bob"))
        # The first run compiles its modules, as pip would have.
        windows.env.pop("PYTHONDONTWRITEBYTECODE", None)
        timed(windows, "corrwait", mirror, "--as", "bob", "--catchup")
        for direction, source, target, author in [
            ("Linux to Windows", hosted, mirror, "ann"),
            ("Windows to Linux", mirror, hosted, "bob"),
        ]:
            took = statistics.median(latencies(bench, source, target, 150, 0.05, author=author))
            bench.report(f"Append to the other file, {direction}, median", took, "ms", 50)

        ratios = []
        for _ in range(7 if bench.quick else 21):
            crossing(hosted, mirror, bench.message())
            ours = timed(windows, "corrwait", mirror, "--as", "bob", "--catchup")
            ratios.append(ours / timed(windows, "python", "-c", "pass"))
        note = "Both start through Wine and a virtual environment"
        ratio = statistics.median(ratios)
        bench.report("`corrwait` with a message waiting", ratio, "x bare Python", 4, note=note)

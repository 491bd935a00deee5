"""Reconciling a replaced file."""

import time

from benchmarks.kit import DIALECTS, peak_megabytes
from tests.support.homes import append, content, replace, until


def reconcile(bench, lines, dialect, ending=b"\r\n"):
    """Seconds from an editor's save, with a new first line and the given endings, until done.

    Also gives the process's peak memory.
    """
    with bench.machines() as machines:
        home = machines("a")
        append(home.folder / "chat.md", bench.chat(lines, dialect=dialect))
        file = home.host()
        home.settled(file)
        text = bench.message().encode() + content(file).replace(b"\n", ending)
        replace(file, text if len(text) % 4096 else text + b"\n")
        start = time.perf_counter()
        until(lambda: list(home.home.glob("files/*/healed.json")), "the file to be reconciled")
        return time.perf_counter() - start, peak_megabytes(home.pid)


def run(bench):
    base, large = bench.large // 10, bench.large
    times = {dialect: reconcile(bench, base, dialect)[0] for dialect in DIALECTS}
    worst = max(times, key=times.get)
    bench.report(
        f"Reconcile {base:,} lines, all endings changed, slowest dialect ({worst})",
        times[worst],
        "s",
        1,
    )
    one_edit, _ = reconcile(bench, large, "flat", b"\n")
    bench.report(f"Reconcile {large:,} lines after one edit at the top", one_edit, "s")
    seconds, peak = reconcile(bench, large, "flat")
    note = f"{seconds:.1f} s; 10 would be linear"
    bench.report(
        f"Reconcile {large:,} lines, all endings changed",
        seconds / times["flat"],
        f"x the time of {base:,}",
        15,
        note=note,
    )
    bench.report(f"Peak memory while {large:,} lines are reconciled", peak, "MB")

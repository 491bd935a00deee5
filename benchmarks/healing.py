"""Reconciling a replaced file."""

import time

from benchmarks.kit import DIALECTS
from tests.support.homes import append, content, replace, until


def reconcile(bench, lines, dialect):
    """Seconds from an editor's save, with a new first line and every ending changed, until done."""
    with bench.machines() as machines:
        home = machines("a")
        append(home.folder / "chat.md", bench.chat(lines, dialect=dialect))
        file = home.host()
        home.settled(file)
        text = bench.message().encode() + content(file).replace(b"\n", b"\r\n")
        replace(file, text if len(text) % 4096 else text + b"\n")
        start = time.perf_counter()
        until(lambda: list(home.home.glob("files/*/healed.json")), "the file to be reconciled")
        return time.perf_counter() - start


def run(bench):
    base, large = bench.large // 10, bench.large
    times = {dialect: reconcile(bench, base, dialect) for dialect in DIALECTS}
    worst = max(times, key=times.get)
    bench.report(f"Reconcile {base:,} lines, slowest dialect ({worst})", times[worst], "s", 1)
    seconds = reconcile(bench, large, "flat")
    note = f"{seconds:.1f} s; 10 would be linear"
    bench.report(
        f"Reconcile {large:,} lines",
        seconds / times["flat"],
        f"x the time of {base:,}",
        15,
        note=note,
    )

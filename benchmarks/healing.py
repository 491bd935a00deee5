"""Reconciling a replaced file."""

import threading
import time

from benchmarks.kit import DIALECTS, latencies, peak_megabytes, percentile
from tests.support.homes import append, content, replace, until


def one_entry(bench, text):
    return bench.message().encode() + text


def new_endings(bench, text):
    return one_entry(bench, text).replace(b"\n", b"\r\n")


def scattered(bench, text):
    """Of every 3,000 lines, one is edited, one is removed and one is new."""
    lines = text.splitlines(keepends=True)
    for at in range(500, len(lines) - 2500, 3000):
        lines[at] = lines[at].replace(b"\n", b" (corrected)\n")
        lines[at + 1000] = b""
        lines[at + 2000] += bench.message(author="cy").encode()
    return b"".join(lines)


def reconcile(bench, lines, change, dialect="flat", other_room=False):
    """Seconds from an editor's save until it is reconciled, and the process's peak memory.

    Also gives the latencies meanwhile of another room of that process, if there is one.
    """
    with bench.machines() as machines:
        pair = machines.pair() if other_room else None
        home = pair.a if pair else machines("a")
        with open(home.folder / "large.md", "wb") as large:
            for _ in range(0, lines, 100_000):
                large.write(bench.chat(min(lines, 100_000), dialect=dialect))
        file = home.host("large.md")
        until(lambda: not home.status(file)["pending"], "the relay to have it", timeout=600)
        text, done, times = change(bench, content(file)), threading.Event(), []

        def talk():
            while pair and not done.is_set():
                times.extend(latencies(bench, pair.file_a, pair.file_b, 5, 0.005))

        talker = threading.Thread(target=talk)
        replace(file, text if len(text) % 4096 else text + b"\n")
        start = time.perf_counter()
        talker.start()
        until(lambda: list(home.home.glob("files/*/healed.json")), "the reconcile", timeout=600)
        seconds = time.perf_counter() - start
        append(file, bench.message())
        until(lambda: not home.status(file)["pending"], "the relay to have it", timeout=600)
        done.set()
        talker.join()
        return seconds, peak_megabytes(home.pid), times


def run(bench):
    base, large = bench.large // 10, bench.large
    times = {dialect: reconcile(bench, base, new_endings, dialect)[0] for dialect in DIALECTS}
    worst = max(times, key=times.get)
    what = f"Reconcile {base:,} lines, all endings changed, slowest dialect ({worst})"
    bench.report(what, times[worst], "s", 1)
    seconds = reconcile(bench, large, one_entry)[0]
    bench.report(f"Reconcile {large:,} lines after one entry at the top", seconds, "s", 1)
    (least, *_), (seconds, *_), (most, *_) = runs = sorted(
        reconcile(bench, large, scattered) for _ in range(3)
    )
    peak = max(each[1] for each in runs)
    note = "one line in a thousand is edited, removed or new; "
    note += f"the median of three, from {least:.1f} to {most:.1f} s"
    bench.report(f"Reconcile {large:,} lines, scattered changes", seconds, "s", 5, note=note)
    bench.report("Peak memory meanwhile", peak, "MB", 300)
    waits = reconcile(bench, large, scattered, other_room=True)[2]
    note = f"the longest of {len(waits):,} took {max(waits):.0f} ms"
    bench.report("Another room's p99 meanwhile", percentile(waits, 0.99), "ms", 50, note=note)
    longer, peak, _ = reconcile(bench, 10 * large, scattered)
    note = f"{longer:.1f} s and {peak:,.0f} MB; 10 would be linear"
    what, unit = f"Reconcile {10 * large:,} lines, scattered changes", f"x the time of {large:,}"
    bench.report(what, longer / seconds, unit, 15, note=note)

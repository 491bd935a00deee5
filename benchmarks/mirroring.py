"""Mirroring, beside Syncthing and a bare MQTT pipe."""

import contextlib
import json
import subprocess
import time
from statistics import median

from benchmarks.kit import cpu_seconds, crossing, megabytes, percentile
from tests.support import peers
from tests.support.homes import append, content, until


@contextlib.contextmanager
def pipe(folder):
    """`tail -F | mosquitto_pub -l`, and `mosquitto_sub >> file`."""
    source, target = folder / "in" / "chat.md", folder / "out" / "chat.md"
    for path in (source, target):
        path.parent.mkdir()
        path.touch()
    # By default the broker drops what is queued past 1,000 messages.
    settings = "allow_anonymous true\nmax_queued_messages 0"
    with contextlib.ExitStack() as stack:
        port = stack.enter_context(peers.mosquitto(folder, settings=settings))
        common = ["-h", "127.0.0.1", "-p", port, "-t", "chat", "-q", 1, "--nodelay"]
        stack.enter_context(peers.running("mosquitto_sub", *common, log=target))
        tail = stack.enter_context(peers.running("tail", "-F", source, stdout=subprocess.PIPE))
        stack.enter_context(peers.running("mosquitto_pub", *common, "-l", stdin=tail.stdout))
        stack.callback(tail.terminate)
        until(lambda: append(source, "ready\n") or content(target), "the pipe")
        yield source, target


@contextlib.contextmanager
def synced(folder):
    source, target = folder / "one" / "chat.md", folder / "other" / "chat.md"
    with peers.syncthing(folder, source.parent, target.parent):
        crossing(source, target, "ready\n")
        yield source, target


def in_turn(bench, ways, rounds):
    """Milliseconds per message for each way. Taking turns spreads the machine's noise evenly."""
    found = {name: [] for name in ways}
    for _ in range(rounds):
        for name, (source, target) in ways.items():
            # Syncthing sends news at most four times a second, so it gets no more than that.
            time.sleep(0.075)
            line = bench.message(author="bob" if name == "back" else "ann")
            found[name].append(1000 * crossing(source, target, line))
    return found


def wakes(bench, pair, count):
    found = []
    for _ in range(count):
        waiter = pair.b.start_waiting(pair.file_b, "bob").process
        time.sleep(0.05)
        line = bench.message()
        start = time.perf_counter()
        append(pair.file_a, line)
        printed = waiter.stdout.readline()
        found.append(1000 * (time.perf_counter() - start))
        assert json.loads(printed)["newContent"] == line.strip()
        waiter.communicate()
    return found


def report_latency(bench, ways):
    times = in_turn(bench, ways, 40 if bench.quick else 250)
    sync, bare = median(times["syncthing"]), median(times["pipe"])
    basis = f"1/3 of Syncthing's {sync:.1f} ms, and 4x the pipe's {bare:.2f} ms"
    sync_p99 = f"Syncthing: {percentile(times['syncthing'], 0.99):.0f} ms"
    for name, way in (("ours", "host to guest"), ("back", "guest to host")):
        target = min(sync / 3, bare * 4)
        bench.report(
            f"Append to remote file, {way}, median", median(times[name]), "ms", target, note=basis
        )
        bench.report(
            f"Append to remote file, {way}, p99",
            percentile(times[name], 0.99),
            "ms",
            10,
            note=sync_p99,
        )


def report_bursts(bench, ways):
    rates = {name: [] for name in ways}
    for _ in range(1 if bench.quick else 5):
        for name, (source, target) in ways.items():
            burst = bench.chat(50_000, author="bob" if name == "back" else "ann")
            rates[name].append(50_000 / crossing(source, target, burst))
            time.sleep(0.5)
    bare, sync = median(rates["pipe"]), median(rates["syncthing"])
    for name, way in (("ours", "host to guest"), ("back", "guest to host")):
        basis = f"10x the pipe's {bare:,.0f}; this is {median(rates[name]) / bare:.1f}x"
        bench.report(
            f"Burst of 50,000 lines, {way}", median(rates[name]), "lines/s", 10 * bare, True, basis
        )
    basis = "Syncthing's block copy"
    bench.report(
        "The same burst, host to guest", median(rates["ours"]), "lines/s", sync, True, basis
    )


def report_quiet(bench, pair):
    pids = [pair.a.pid, pair.b.pid]
    quiet = 5 if bench.quick else 60
    shares, firsts = [], []
    for _ in range(1 if bench.quick else 3):
        before = list(map(cpu_seconds, pids))
        time.sleep(quiet)
        shares.append(
            max(cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True)) / quiet
        )
        firsts.append(1000 * crossing(pair.file_a, pair.file_b, bench.message()))
    bench.report("Idle CPU, busier process", 100 * median(shares), "% of a core", 0.2)
    bench.report("First append after a minute of quiet, worst of 3", max(firsts), "ms", 10)
    bench.report("Memory, larger process", max(map(megabytes, pids)), "MB", 60)


def run(bench):
    with bench.machines() as machines:
        pair = machines.pair()
        pair.flush()
        pair.b.corrwait(pair.file_b, "--skip")
        woken = median(wakes(bench, pair, 10 if bench.quick else 60))
        bench.report("Append until a remote `corrwait` has printed, median", woken, "ms", 6)
        report_quiet(bench, pair)
        with pipe(bench.scratch()) as bare, synced(bench.scratch()) as sync:
            ways = {
                "ours": (pair.file_a, pair.file_b),
                "back": (pair.file_b, pair.file_a),
                "pipe": bare,
                "syncthing": sync,
            }
            report_latency(bench, ways)
            report_bursts(bench, ways)

"""Hooks and idle wakes."""

import json
import os
import statistics
import subprocess
import time

from benchmarks.kit import cpu_seconds, percentile
from tests.support.homes import append, until

_EVENT = json.dumps({"session_id": "bench", "hook_event_name": "Stop"}).encode()
_HOOK = ("hook", "stop", "--runtime", "claude")


def run(bench):
    for lines in (100, bench.large):
        with bench.machines() as machines:
            _silent_hook(bench, machines("local"), lines, "flat")
            _silent_hook(bench, machines("other"), lines, "learned")
    with bench.machines() as machines:
        _idle_wake(bench, machines.pair())


def _silent_hook(bench, home, lines, dialect):
    file = home.folder / "chat.md"
    file.write_bytes(bench.chat(lines, dialect=dialect))
    bind = f"from tailroom.join.agents.hooks.sessions import *; bind_shell({str(file)!r}, 'bob')"
    home.run("-P", "-c", bind, program="python", env={"CLAUDE_CODE_SESSION_ID": "bench"})
    # It is this room that the hook looks at, and its first look saves the cursor.
    append(file, "[10:00 ann] @bob hello\n")
    assert "@bob hello" in home.run(*_HOOK, input=_EVENT.decode()).stdout
    for what, before in (
        ("nothing new", None),
        ("new lines for others", lambda: append(file, bench.chat(10, dialect=dialect))),
    ):
        ratio = bench.start_ratio(home, *_HOOK, input=_EVENT, before=before, runs=31)
        bench.report(f"`hook stop`, {what}, {lines:,} lines, {dialect}", ratio, "x bare Python", 3)


def _idle_wake(bench, pair):
    seat = ("--room", pair.file_b, "--as", "bob")
    times = []
    for turn in range(8 if bench.quick else 40):
        waiter = _listen(pair.b, seat)
        start = time.perf_counter()
        append(pair.file_a, f"[10:00 human] @bob wake {turn}\n")
        pushed = os.read(waiter.stderr.fileno(), 65536).decode()
        times.append(1000 * (time.perf_counter() - start))
        assert f"wake {turn}" in pushed and waiter.wait() == 2
        pair.b.run("hook", "prompt", *seat, input=json.dumps({"prompt": pushed}))
        assert not pair.b.run("hook", "stop", *seat).stdout
    measure = "A remote mention to an idle waiter's output"
    bench.report(f"{measure}, median", statistics.median(times), "ms", 20)
    bench.report(f"{measure}, p95", percentile(times, 0.95), "ms", 20)
    waiter, seconds = _listen(pair.b, seat), 3 if bench.quick else 15
    before = cpu_seconds(waiter.pid)
    time.sleep(seconds)
    bench.report(
        "An idle waiter", 100 * (cpu_seconds(waiter.pid) - before) / seconds, "% of a core"
    )


def _listen(home, seat):
    waiter = home.popen("hook", "idle", *seat, stdin=subprocess.DEVNULL)
    until(lambda: home.json("who", seat[1])["members"][1]["listening"], "the waiter")
    time.sleep(0.2)
    return waiter

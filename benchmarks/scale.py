"""Large rooms, many rooms and many mirrors."""

import os
import threading
import time
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks.kit import (
    DIALECTS,
    cpu_seconds,
    crossing,
    latencies,
    megabytes,
    peak_megabytes,
    percentile,
)
from tailroom.control import client as control
from tailroom.control import requests
from tests.support.homes import append, content


def seconds_for(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def against_small(bench, small, source, target):
    """The median latency as a multiple of a small room's, the two taken in turn."""
    ours, base = [], []
    for _ in range(5):
        ours += latencies(bench, source, target, 40)
        base += latencies(bench, small.file_a, small.file_b, 40)
    return median(ours) / median(base), f"{median(ours):.2f} ms against {median(base):.2f} ms"


def large_room(bench, small):
    size = f"{bench.large:,}-line"
    with bench.machines() as machines:
        a, b = machines("a"), machines("b")
        append(a.folder / "chat.md", bench.chat(bench.large))
        seconds, file_a = seconds_for(a.host)
        bench.report(f"`host` on a {size} file", seconds, "s", 1)
        a.settled(file_a)
        invite = a.invite("chat", "bob")
        seconds, file_b = seconds_for(lambda: b.join(invite))
        assert content(file_a) == content(file_b)
        bench.report(f"Joining a {size} room", seconds, "s", 10)
        bench.report(
            "Peak memory meanwhile, larger process",
            max(map(peak_megabytes, (a.pid, b.pid))),
            "MB",
            150,
        )
        ratio, note = against_small(bench, small, file_a, file_b)
        bench.report(f"Append latency in a {size} room", ratio, "x a small room's", 1.5, note=note)
        for home, side in ((b, "guest"), (a, "host")):
            times = []
            for _ in range(3):
                home.run("down")
                start = time.perf_counter()
                home.popen("up")
                crossing(file_a, file_b, bench.message())
                times.append(time.perf_counter() - start)
                time.sleep(2)
            bench.report(
                f"Restarting the {side} of a {size} room, until mirroring", median(times), "s", 1
            )


def ask(home, request):
    """What `host` and `join` ask of the background process, without a process for each room."""
    with mock.patch.dict(os.environ, TAILROOM_HOME=str(home.home)):
        return control.call(request)


def many_rooms(bench, small):
    count = 20 if bench.quick else 200
    with bench.machines() as machines:
        pair = machines.pair()
        rooms = []
        for number in range(count - 1):
            file = pair.a.folder / f"room-{number}.md"
            append(file, bench.chat(100))
            ask(pair.a, requests.Host(file.stem, "human", file=str(file)))
            invite = ask(pair.a, requests.MakeInvitation("bob", file=str(file))).invite
            rooms.append((file, Path(ask(pair.b, requests.Join(invite)).file)))
        pair.flush()
        time.sleep(10)
        pids, quiet = (pair.a.pid, pair.b.pid), 5 if bench.quick else 30
        before = list(map(cpu_seconds, pids))
        time.sleep(quiet)
        busier = max(cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
        bench.report(
            f"{count} idle rooms, busier process", 100 * busier / quiet, "% of a core", 0.5
        )
        bench.report(f"{count} rooms, larger process", max(map(megabytes, pids)), "MB")
        ratio, note = against_small(bench, small, pair.file_a, pair.file_b)
        bench.report(
            f"Append latency with {count} rooms open", ratio, "x one room's", 1.5, note=note
        )
        bench.report(
            f"`status` with {count} rooms", bench.start_ratio(pair.a, "status"), "x bare Python", 4
        )

        bursts = [bench.chat(50_000) for _ in range(10)]
        burst = threading.Thread(target=lambda: [crossing(*rooms[0], each) for each in bursts])
        burst.start()
        times = []
        while burst.is_alive():
            times += latencies(bench, pair.file_a, pair.file_b, 5, 0.005)
        bench.report("One room in a burst: another room's p99", percentile(times, 0.99), "ms", 50)


def many_mirrors(bench):
    count = 5 if bench.quick else 50
    with bench.machines() as machines:
        host = machines("host")
        file = host.host()
        mirrors = [machines(f"g{n}").join(host.invite("chat", f"g{n}")) for n in range(count - 1)]
        time.sleep(3)

        def reach_all(data):
            size, start = file.stat().st_size + len(data), time.perf_counter()
            append(file, data)
            for mirror in mirrors:
                while mirror.stat().st_size < size:
                    time.sleep(0.0005)
            return time.perf_counter() - start

        times = [
            1000 * reach_all(bench.message().encode()) for _ in range(50) if not time.sleep(0.1)
        ]
        note = "all the processes share this machine"
        bench.report(
            f"Append until it is in all {count} mirrors, median", median(times), "ms", note=note
        )
        bench.report(
            f"Burst of 50,000 lines to {count} mirrors",
            reach_all(bench.chat(50_000)),
            "s",
            note=note,
        )


LEARNED = "### {name} [{time}] - "


def shapes(bench, pair):
    kinds = {dialect: {"dialect": dialect} for dialect in DIALECTS}
    kinds |= {"non-Latin text": {"script": "other"}, "10 KB messages": {"size": 13_000}}
    kinds["a learned header"] = {"dialect": "learned"}
    for name, options in kinds.items():
        if options.get("dialect") == "learned":
            pair.a.host("chat.md", "--header", LEARNED)
        bench.report(
            f"Append latency, {name}",
            median(latencies(bench, pair.file_a, pair.file_b, 100, **options)),
            "ms",
        )
        burst = bench.chat(2000 if "size" in options else 50_000, **options)
        bench.report(
            f"Burst, {name}",
            burst.count(b"\n") / crossing(pair.file_a, pair.file_b, burst),
            "lines/s",
        )


def run(bench):
    with bench.machines() as machines:
        small = machines.pair()
        large_room(bench, small)
        many_rooms(bench, small)
        shapes(bench, small)
    many_mirrors(bench)

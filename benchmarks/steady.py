"""Ten minutes of steady traffic."""

import time

import psutil

from benchmarks.kit import crossing, megabytes
from tests.support.homes import content, until


def run(bench):
    """Growth over the second half. Ids stay in memory, at about 15 bytes a line in each set."""
    half = 10 if bench.quick else 300
    with bench.machines() as machines:
        pair = machines.pair()
        processes = [psutil.Process(home.pid) for home in (pair.a, pair.b)]
        samples = []
        for _ in range(2):
            stop = time.monotonic() + half
            while time.monotonic() < stop:
                crossing(pair.file_a, pair.file_b, bench.message())
                crossing(pair.file_b, pair.file_a, bench.message(author="bob"))
                time.sleep(0.04)
            until(lambda: content(pair.file_a) == content(pair.file_b))
            samples.append([(megabytes(each.pid), each.num_fds()) for each in processes])
        growth = [
            (late[0] - early[0], late[1] - early[1]) for early, late in zip(*samples, strict=True)
        ]
        note = f"over the last {half} s of {2 * half} s, at about 40 messages a second"
        bench.report(
            "Steady traffic: memory growth", max(each[0] for each in growth), "MB", 2, note=note
        )
        bench.report(
            "Steady traffic: descriptor growth", max(each[1] for each in growth), "descriptors", 0
        )

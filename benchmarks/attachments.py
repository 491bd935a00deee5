"""Attachments, beside Syncthing."""

import hashlib
import json
import os
import threading
import time
from statistics import median

from benchmarks.kit import crossing, peak_megabytes, percentile
from tests.support import peers
from tests.support.homes import arrives
from tests.support.networks import host_behind
from tests.support.slow_link import SlowLink

_MB = 10**6
# Bytes a second, each way.
_SLOW = 10 * _MB // 8
# A receiver of ours does not wait for the disk either, nor count its work before it starts.
_HASTY = {"disableFsync": "true", "scanProgressIntervalS": "-1"}
_PEAK = (
    "import resource, subprocess, sys\n"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def noise(bench, size):
    path = bench.scratch() / f"{bench.random.getrandbits(32):x}.bin"
    with open(path, "wb") as file:
        for _ in range(size // _MB):
            file.write(bench.random.randbytes(_MB))
    os.sync()
    return path


def warm_memory(size):
    """In a virtual machine, the first use of a page can cost ten times the copy into it."""
    b"x" * (4 * size)


def digest(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def hand_over(sender, receiver, path):
    """The seconds from the start of `say` until `get`, run at the wake, has returned."""
    (home, file, name), (other, mirror, reader) = sender, receiver
    other.corrwait(mirror, "--as", reader, "--skip")
    waiter = other.start_waiting(mirror, reader, "--messages", "--on-mention").process
    warm_memory(path.stat().st_size)
    start = time.perf_counter()
    saying = home.popen("say", file, f"@{reader}", "--attach", path, "--as", name)
    [message] = [m for m in json.loads(waiter.stdout.readline())["messages"] if "📎" in m["text"]]
    [got] = other.json("get", mirror, message["id"])["files"]
    seconds = time.perf_counter() - start
    assert saying.wait() == 0 and digest(got) == digest(path)
    return seconds


def by_syncthing(path, one, other):
    """From a rename into its folder, so that it pays for no copy. It checks each block's hash."""
    expected = digest(path)
    warm_memory(path.stat().st_size)
    start = time.perf_counter()
    path.rename(one / path.name)
    while not (other / path.name).exists():
        assert time.perf_counter() - start < 120
        time.sleep(0.002)
    seconds = time.perf_counter() - start
    assert digest(other / path.name) == expected
    return seconds


def chatting(bench, sender, receiver, path):
    """Milliseconds for messages each way, from when the file's line has crossed until it has."""
    took = []
    transfer = threading.Thread(target=lambda: took.append(hand_over(sender, receiver, path)))
    transfer.start()
    arrives(receiver[1], path.name)
    found = []
    while transfer.is_alive():
        for (_, source, name), (_, target, _) in ((sender, receiver), (receiver, sender)):
            found.append(1000 * crossing(source, target, bench.message(author=name)))
            time.sleep(0.005)
    return found, took[0]


def peak_of(home, *args):
    return float(home.run("-c", _PEAK, home.bin / "tailroom", *args, program="python").stdout)


def report_loopback(bench, size):
    rounds, label = 3 if bench.quick else 7, f"A {size // _MB} MB attachment"
    with bench.machines() as machines:
        pair, folder = machines.pair(), bench.scratch()
        host, guest = (pair.a, pair.file_a, "human"), (pair.b, pair.file_b, "bob")
        ways = {"host to guest": (host, guest), "guest to host": (guest, host)}
        third = (c := machines("c"), c.join(pair.a.invite("chat", "cy")), "cy")
        times, relayed, synced, waits = {way: [] for way in ways}, [], [], []
        with peers.syncthing(folder, one := folder / "one", other := folder / "other", **_HASTY):
            for _ in range(rounds):
                for way, ends in ways.items():
                    times[way].append(hand_over(*ends, path := noise(bench, size)))
                relayed.append(hand_over(guest, third, noise(bench, size)))
                synced.append(by_syncthing(noise(bench, size), one, other))
        for way in ways:
            note = "Syncthing with its lowest delays, no fsync; the aim is half. This is {:.2f}"
            ours, theirs = median(times[way]), median(synced)
            measure = f"{label} until it is verified on the other machine, {way}"
            bench.report(measure, ours, "s", theirs, note=note.format(ours / theirs))
        note = (
            f"It crosses twice. This is {median(relayed) / median(synced):.2f} of Syncthing's time"
        )
        bench.report("The same from guest to guest", median(relayed), "s", note=note)
        for ends in [*ways.values()] * (rounds // 2):
            waits += chatting(bench, *ends, noise(bench, size))[0]
        note = f"{len(waits)} messages, both ways"
        bench.report("Chat latency meanwhile, p99", percentile(waits, 0.99), "ms", 50, note=note)

        peaks = [
            peak_of(pair.a, "say", "chat", "--attach", path := noise(bench, size), "--as", "human")
        ]
        arrives(pair.file_b, path.name)
        number = pair.b.json("read", "chat", "-n", 1)["messages"][0]["id"]
        peaks += [peak_of(pair.b, "get", "chat", number, "-o", bench.scratch())]
        peaks += [peak_megabytes(each.pid) for each in (pair.a, pair.b, c)]
        bench.report("Peak memory meanwhile, largest process", max(peaks), "MB", 100)


def report_slow_link(bench, size):
    with SlowLink(_SLOW) as link, bench.machines() as machines:
        a, b = machines("a"), machines("b")
        host = (a, host_behind(link, a), "human")
        guest = (b, b.join(a.invite("chat", "bob")), "bob")
        runs = [
            chatting(bench, *ends, noise(bench, size)) for ends in ((host, guest), (guest, host))
        ]
    waits = [each for found, _ in runs for each in found]
    used = size / max(seconds for _, seconds in runs) / _SLOW
    note = f"{size // _MB} MB each way, which took {used:.0%} of the link; {len(waits)} messages"
    measure = "Chat latency meanwhile on a 10 Mbit/s link, p99"
    bench.report(measure, percentile(waits, 0.99), "ms", 300, note=note)


def run(bench):
    report_loopback(bench, 200 * _MB)
    report_slow_link(bench, (9 if bench.quick else 25) * _MB)

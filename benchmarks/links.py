"""A real link, of 10 Mbit/s and a 50 ms round trip, beside Syncthing."""

import contextlib
import time
from pathlib import Path
from statistics import median

from benchmarks.kit import crossing
from tailroom.protocol import invites
from tests.support import peers
from tests.support.homes import append, arrives, content, until
from tests.support.networks import dead_url, host_behind
from tests.support.slow_link import SlowLink

_RATE, _ROUND_TRIP = 1_250_000, 0.05
# Generated text compresses too well. This is Python's manual, from Debian's python3-doc.
_PROSE = Path("/usr/share/doc/python3/html/_sources")
_SYNCTHINGS = {"as it comes": "metadata", "compressing": "always"}


class Prose:
    """Paragraphs as messages of a few each. No text is given twice while there is more."""

    def __init__(self, rng):
        files = sorted(_PROSE.rglob("*.txt"))
        assert files, f"{_PROSE} is missing; .ci/tools installs it"
        self._rng, self._files, self._left = rng, files, []

    def chat(self, size, author):
        text, rng = bytearray(), self._rng
        while len(text) < size:
            if not self._left:
                files = rng.sample(self._files, len(self._files))
                self._left = b"".join(map(Path.read_bytes, files)).split(b"\n\n")[::-1]
            said = [self._left.pop() for _ in self._left[-rng.randint(1, 5) :]]
            lines = b"\n".join(said).replace(b"```", b"").strip().split(b"\n")
            clock = f"{rng.randrange(24):02}:{rng.randrange(60):02}"
            text += f"[{clock} {author}] ".encode() + b"\n  ".join(lines) + b"\n"
        return bytes(text)


def measured(link, source, target, text):
    """Seconds, and the bytes of both directions with all that follows from the write."""
    link.start_counting()
    seconds = crossing(source, target, text)
    time.sleep(0.4)
    return seconds, link.bytes


@contextlib.contextmanager
def synced(folder, compression):
    source, target = folder / "one" / "chat.md", folder / "other" / "chat.md"
    with (
        SlowLink(_RATE, _ROUND_TRIP) as link,
        peers.syncthing(folder, source.parent, target.parent, via=link, compression=compression),
    ):
        crossing(source, target, "ready\n")
        yield link, source, target


def beside_syncthing(bench, prose):
    size = 2_500_000
    with contextlib.ExitStack() as stack:
        link = stack.enter_context(SlowLink(_RATE, _ROUND_TRIP))
        machines = stack.enter_context(bench.machines())
        a, b = machines("a"), machines("b")
        file = host_behind(link, a)
        mirror = b.join(a.invite("chat", "bob"))
        ours = {"host to guest": (link, file, mirror), "guest to host": (link, mirror, file)}
        ways = ours | {
            name: stack.enter_context(synced(bench.scratch(), compression))
            for name, compression in _SYNCTHINGS.items()
        }

        def in_turn(rounds, write):
            """The median seconds and bytes of each way."""
            found = {name: [] for name in ways}
            for _ in range(rounds):
                anns, bobs = map(write, ("ann", "bob"))
                for name, way in ways.items():
                    found[name].append(measured(*way, bobs if name == "guest to host" else anns))
            return {name: [*map(median, zip(*each, strict=True))] for name, each in found.items()}

        bulk = in_turn(3 if bench.quick else 5, lambda author: prose.chat(size, author))
        single = in_turn(3 if bench.quick else 15, lambda author: bench.message(author=author))
        assert content(file) == content(mirror)

    def theirs(found, shown):
        return "Syncthing " + "; ".join(f"{name} {shown(*found[name])}" for name in _SYNCTHINGS)

    default, best = bulk["as it comes"][0], min(bulk[name][0] for name in _SYNCTHINGS)
    for way in ours:
        seconds, sent = bulk[way]
        note = theirs(bulk, lambda seconds, _: f"{seconds:.2f} s") + ". 2.5x and 1.4x as fast"
        measure = f"Catching up on 2.5 MB of prose, {way}"
        bench.report(measure, seconds, "s", min(default / 2.5, best / 1.4), note=note)
        note = theirs(bulk, lambda _, sent: f"{sent / size:.2f}")
        bench.report(f"Bytes for that prose, {way}", sent / size, "of its size", 0.4, note=note)
    seconds, sent = single["host to guest"]
    note = theirs(single, lambda seconds, _: f"{1000 * seconds:.0f} ms")
    bench.report("One append, of which the link takes 25 ms", 1000 * seconds, "ms", 30, note=note)
    note = theirs(single, lambda _, sent: f"{sent:,.0f}")
    bench.report("Bytes for one append", sent, "bytes", 200, note=note)


def round_trips(bench):
    """Counted on a link so long that no process's delay adds one."""
    with SlowLink(_RATE, 0.5) as link, bench.machines() as machines:
        a, b = machines("a"), machines("b")
        file = host_behind(link, a)
        append(file, bench.message())
        mirror = b.join(a.invite("chat", "bob"))
        note = "after TCP's own, until the history is in the file"
        trips = link.round_trips_until_written(mirror) + link.connections - 1
        bench.report("Round trips to join", trips, "round trips", 5, note=note)
        link.shut()
        until(lambda: not b.status(mirror)["connected"], "the loss to show")
        append(mirror, line := bench.message(author="bob"))
        link.start_counting()
        link.open()
        arrives(file, line)
        note = "after TCP's own, until a guest's queued line is in the host's file"
        trips = link.round_trips_until_written(file)
        bench.report("Round trips to reconnect", trips, "round trips", 3.5, note=note)


def join_seconds(bench, text, rate, by_broker):
    """The whole command. Only the guest's way to the broker is slow."""
    with (
        peers.mosquitto(bench.scratch()) as port,
        SlowLink(rate, _ROUND_TRIP, port if by_broker else None) as link,
        bench.machines() as machines,
    ):
        a, b = machines("a"), machines("b")
        if by_broker:
            file = a.host(
                "chat.md", "--advertise", dead_url(), "--mqtt", f"mqtt://127.0.0.1:{port}"
            )
        else:
            file = host_behind(link, a)
        append(file, text)
        a.settled(file)
        invite = invites.decode(a.invite("chat", "bob"))
        invite.address.mqtt = invite.address.mqtt.replace(f":{port}", f":{link.port}")
        start = time.perf_counter()
        mirror = b.join(invites.encode(invite))
        seconds = time.perf_counter() - start
        assert content(mirror) == text
        return seconds


def large_joins(bench, prose):
    for size, rate, name in ((10**6, 50_000, "50 KB/s"), (2_500_000, _RATE, "10 Mbit/s")):
        text = prose.chat(size, "ann")
        runs = [
            [join_seconds(bench, text, rate, by_broker) for by_broker in (False, True)]
            for _ in range(1 if bench.quick or rate < _RATE else 3)
        ]
        direct, brokered = map(median, zip(*runs, strict=True))
        measure = f"Joining a room of {size / 10**6:g} MB over MQTT, at {name}"
        note = f"1.5x the direct route's {direct:.2f} s"
        bench.report(measure, brokered, "s", 1.5 * direct, note=note)


def run(bench):
    prose = Prose(bench.random)
    beside_syncthing(bench, prose)
    round_trips(bench)
    large_joins(bench, prose)

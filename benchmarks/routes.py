"""Routes: racing, failover, MQTT and the shared folder."""

import contextlib
import re
import statistics
import time

from benchmarks.kit import cpu_seconds, crossing, latencies, megabytes, percentile
from tests.support.homes import append, content, until
from tests.support.networks import Gate, Namespace, dead_url, host_behind, route_of
from tests.support.peers import mosquitto, syncthing
from tests.support.smb import smb_share


def run(bench):
    for part in (racing, silent_drop, through_a_broker, through_a_folder):
        part(bench)


def racing(bench):
    with bench.machines() as machines, Gate() as one, Gate() as two, Gate() as live:
        a, b = machines("a"), machines("b")
        file = host_behind(live, a)
        a.run("host", file, *(f"--advertise={gate.url}" for gate in (one, two, live)))
        one.hang()
        two.hang()
        invite = a.invite("chat", "bob")
        start = time.perf_counter()
        mirror = b.join(invite)
        note = "the whole command, which starts the background process"
        bench.report("Join behind two hanging URLs", time.perf_counter() - start, "s", 2, note=note)

        one.target, found = live.target, []
        for _ in range(3):
            one.open()
            until(lambda: b.status(mirror)["url"] == one.url, "the best URL")
            time.sleep(1.1)
            one.shut()
            found.append(crossing(file, mirror, bench.message(author="human")))
        bench.report("Failover after a reset, past a hanging URL, worst", max(found), "s", 1)


def silent_drop(bench):
    with Namespace() as here, Namespace() as there, bench.machines() as machines:
        here.cable(there, "eth0", ["192.168.1.1/24"], ["192.168.1.2/24"])
        here.cable(there, "wg0", ["10.8.0.1/24"], ["10.8.0.2/24"])
        a, b = machines("a", prefix=here.prefix), machines("b", prefix=there.prefix)
        until(lambda: a.json("host", "chat.md")["alternates"], "both interfaces")
        file, mirror = a.folder / "chat.md", b.join(a.invite("chat", "bob"))
        until(lambda: "192.168.1.1" in (b.status(mirror)["url"] or ""), "the LAN")
        crossing(file, mirror, bench.message(author="human"))
        here.drop("eth0")
        seconds = crossing(file, mirror, bench.message(author="human"))
        bench.report("Failover after a silent drop", seconds, "s", 15, note="nftables")


def through_a_broker(bench):
    # hcom looks for updates and public brokers, so it gets no way out.
    with (
        Namespace() as alone,
        alone.entered(),
        mosquitto(bench.scratch()) as port,
        bench.machines() as machines,
    ):
        url, count = f"mqtt://127.0.0.1:{port}", 5 if bench.quick else 15
        theirs = statistics.median(hcom_wakes(bench, machines, url, count))
        a, b = machines("a"), machines("b")
        file = a.host("chat.md", "--advertise", dead_url(), "--mqtt", url)
        mirror = b.join(a.invite("chat", "bob"))
        found = latencies(bench, file, mirror, 200, author="human")
        note = f"p99 {percentile(found, 0.99):.1f} ms"
        bench.report(
            "Append to remote file, MQTT, median", statistics.median(found), "ms", 10, note=note
        )

        senders = {
            "Append": lambda: append(file, bench.message(author="human")),
            "`say`": lambda: a.popen("say", file, "hello", "--as", "human"),
        }
        b.corrwait(mirror, "--skip")
        # `say` cannot be faster than Python's own start.
        factors = {"Append": 5, "`say`": 2}
        for name, send in senders.items():
            ours = [wake(bench, b.start_waiting(mirror, "bob").process, send) for _ in range(count)]
            note = f"{factors[name]}x as fast as hcom's `send` to `listen`, {theirs:.0f} ms"
            measure = f"{name} to remote wake, MQTT, median"
            bench.report(measure, statistics.median(ours), "ms", theirs / factors[name], note=note)
        idle(bench, b, "MQTT")


def wake(bench, waiter, send):
    """Milliseconds from the start of sending until the waiter has printed."""
    time.sleep(bench.random.uniform(0.15, 0.25))
    start = time.perf_counter()
    send()
    printed = waiter.stdout.readline()
    took = 1000 * (time.perf_counter() - start)
    assert waiter.wait() == 0 and ("WAKE" in printed or "hello" in printed), printed
    return took


def hcom_wakes(bench, machines, broker, count):
    homes = [machines(name, HCOM_DIR=str(machines.folder / name / "hcom")) for name in ("x", "y")]
    x, y = homes

    def hcom(home, *args):
        return home.run(*args, program="hcom").stdout

    def listen(seconds=20):
        return y.popen("listen", seconds, "--name", "bobo", "--json", program="hcom")

    try:
        token = re.search(r"relay connect (\S+)", hcom(x, "relay", "new", "--broker", broker))[1]
        hcom(y, "relay", "connect", token)
        hcom(x, "start", "--as", "anna")
        hcom(y, "start", "--as", "bobo")
        listen(1).wait()
        peer = until(lambda: re.search(r"bobo:\w+", hcom(x, "list", "--json")), "hcom to pair")[0]

        def send():
            x.popen("send", "--name", "anna", f"@{peer}", "--", "hello", program="hcom")

        return [wake(bench, listen(), send) for _ in range(count)]
    finally:
        for home in homes:
            hcom(home, "relay", "daemon", "stop")


def idle(bench, home, route):
    pid, seconds = home.pid, 3 if bench.quick else 8
    before = cpu_seconds(pid)
    time.sleep(seconds)
    share = 100 * (cpu_seconds(pid) - before) / seconds
    bench.report(f"Idle guest on {route}, CPU", share, "% of a core", 0.2)
    bench.report(f"Idle guest on {route}, memory", megabytes(pid), "MB", 60)


@contextlib.contextmanager
def one_disk(folder):
    yield folder, folder


@contextlib.contextmanager
def synced(folder):
    with syncthing(folder, folder / "one", folder / "other"):
        yield folder / "one", folder / "other"


def through_a_folder(bench):
    for name, share in (("one disk", one_disk), ("Syncthing", synced), ("SMB", smb_share)):
        with share(bench.scratch()) as (here, there), bench.machines() as machines, Gate() as gate:
            a, b = machines("a"), machines("b")
            file = host_behind(gate, a, "--folder", here)
            mirror = b.join(a.invite("chat", "bob"), "--folder", there)
            gate.shut()
            route_of(b, mirror, "folder")
            ours, own = [], []
            for _ in range(5 if bench.quick else 15):
                time.sleep(bench.random.uniform(0.05, 0.1))
                ours.append(1000 * crossing(file, mirror, bench.message(author="human")))
                time.sleep(bench.random.uniform(0.05, 0.1))
                own.append(1000 * own_delay(here / "probe", there / "probe", bench.message()))
            own = statistics.median(own)
            measure, note = f"Added by the folder route, {name}", f"the folder's own: {own:.1f} ms"
            bench.report(measure, statistics.median(ours) - own, "ms", 100, note=note)
            if share is one_disk:
                idle(bench, b, "the folder, in the first minute of redialling")


def own_delay(source, target, text):
    start = time.perf_counter()
    append(source, text)
    while not content(target).endswith(text.encode()):
        time.sleep(0.001)
    return time.perf_counter() - start

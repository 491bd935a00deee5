"""Commands that reach into a room's history or its relay, on a small room and on a large one."""

import time

from tests.support.homes import append, arrives
from tests.support.relays import RelayProcess

_UNIT, _RUNS = "x bare Python", 7


def asking(pair):
    """The seconds for a whole `ask`, whose addressee is waiting."""
    question = f"@human ready? {time.time_ns()}"
    waiter = pair.a.start_waiting(pair.file_a, "human", "--on-mention").process
    start = time.perf_counter()
    asker = pair.b.popen("ask", "chat", question)
    assert question in waiter.stdout.readline()
    append(pair.file_a, f"[10:00 human] @bob yes {time.time_ns()}\n")
    assert "yes" in asker.stdout.read()
    return time.perf_counter() - start


def in_a_room(bench, machines, lines):
    pair, relay = machines.pair(), RelayProcess(machines("relay"))

    def report(label, home, *args, before=None):
        ratio = bench.start_ratio(home, *args, before=before, runs=_RUNS)
        bench.report(f"{label}, {lines:,} lines", ratio, _UNIT)

    append(pair.file_a, "[10:00 ann] the first\n")
    pair.flush()
    number = pair.b.json("read", "chat")["messages"][0]["id"]
    local = pair.b.folder / "local.md"
    append(local, "[10:00 ann] the first\n")
    key = pair.b.json("read", local)["messages"][0]["id"]
    append(pair.file_a, history := bench.chat(lines))
    append(local, history)
    pair.flush()
    report("`get` of the first message", pair.b, "get", "chat", number)
    report("`get` of the first message of a local file", pair.b, "get", local, key)
    report("`read --receipts`", pair.b, "read", "chat", "--receipts")
    claim, release = ("claim", "chat", "src/x.py"), ("release", "chat")
    report("`claim`", pair.b, *claim, before=lambda: pair.b.run(*release))
    report("`claims`", pair.b, "claims", "chat")
    report("`release`", pair.b, *release, before=lambda: pair.b.run(*claim))
    patch = pair.b.folder / "fix.patch"
    report(
        "`say --attach` of 10 KB",
        pair.b,
        *("say", "chat", "see this", "--attach", patch),
        before=lambda: patch.write_bytes(bench.random.randbytes(10_000)),
    )
    pair.a.corrwait(pair.file_a, "--as", "human", "--skip")
    best = min(asking(pair) for _ in range(3))
    bench.report(f"`ask`, answered at once, {lines:,} lines", 1000 * best, "ms")

    start = time.perf_counter()
    relay.host(pair.a)
    append(pair.file_b, "[10:00 bob] followed\n")
    arrives(pair.file_a, "[10:00 bob] followed\n")
    moved = time.perf_counter() - start
    bench.report(f"A move to another relay, until a guest is heard, {lines:,} lines", moved, "s")
    for words in ("audit", "prune 90d --dry-run"):
        report(f"`admin {words}`", relay.home, "admin", *words.split(), "--data", relay.data)


def run(bench):
    for lines in (100, bench.large):
        with bench.machines() as machines:
            in_a_room(bench, machines, lines)

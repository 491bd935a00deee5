"""Whole commands, from start to exit."""

import json
import os
import time
from statistics import median

from benchmarks.kit import DIALECTS, timed
from tests.support.homes import append

_UNIT = "x bare Python"


def waiting_message(bench, home, lines, dialect="flat"):
    file = home.folder / f"{dialect}-{lines}.md"
    append(file, bench.chat(lines, dialect=dialect))
    first = timed(home, "corrwait", file, "--as", "bob")
    ratio = bench.start_ratio(
        home,
        file,
        "--as",
        "bob",
        program="corrwait",
        before=lambda: append(file, bench.message(dialect)),
        runs=25,
    )
    return file, first, ratio


def local_files(bench, home):
    for lines in (100, bench.large // 10, bench.large):
        file, first, ratio = waiting_message(bench, home, lines)
        bench.report(f"`corrwait` with a message waiting, {lines:,} lines", ratio, _UNIT, 3)
        bench.report(f"A reader's very first `corrwait`, {lines:,} lines", 1000 * first, "ms")
        ratio = bench.start_ratio(home, "say", file, "--as", "bob", "hello @ann")
        bench.report(f"`say`, {lines:,} lines", ratio, _UNIT, 4)
    for lines in (100, bench.large):
        ratio = waiting_message(bench, home, lines, "learned")[2]
        bench.report(f"`corrwait`, a learned header, {lines:,} lines", ratio, _UNIT, 3)
    slowest = max(waiting_message(bench, home, 1000, dialect)[2] for dialect in DIALECTS[1:])
    bench.report("`corrwait`, slowest of the other four dialects", slowest, _UNIT, 3)


def behind_a_log(bench, machines):
    """The reader is a guest that is already waiting."""
    pair, stop = machines.pair(), "[10:09 human] @@@bob STOP"
    log = "".join(f"  {bench.message(size=64)[12:]}" for _ in range(5000))
    wake = pair.b.start_waiting(pair.file_b, "bob")
    append(pair.file_a, f"[10:00 ann] @bob the log:\n{log}{stop}\n")
    read = [wake()["newContent"]]
    while stop not in read[-1]:
        read.append(pair.b.corrwait(pair.file_b)["newContent"])
    bench.report(
        "Text that an agent reads before an urgent mention, behind a 5,000-line log",
        len("\n".join(read).partition(stop)[0].encode()) / 3,
        "tokens",
        1000,
        note="Estimated at 3 bytes a token",
    )
    bench.report("Wakes until that mention", len(read), "wakes", 1)


def starting(bench):
    hosts, joins = [], []
    for _ in range(5):
        with bench.machines() as machines:
            a, b = machines("a"), machines("b")
            hosts.append(
                timed(a, "tailroom", "host", "chat.md", "--invite", "cy", "--listen", "127.0.0.1:0")
            )
            append(a.folder / "chat.md", bench.chat(100))
            joins.append(timed(b, "tailroom", "join", a.invite("chat", "bob")))
    bench.report("`host` in a new home, until the invite is printed", median(hosts), "s", 1)
    bench.report("`join` in a new home, 100 lines", median(joins), "s", 1)


def wake_time(home, file, cause):
    waiter = home.start_waiting(file, "bob").process
    start = time.perf_counter()
    cause()
    waiter.stdout.readline()
    return 1000 * (time.perf_counter() - start)


def slow_wakes(bench, home, pair):
    file, link = home.folder / "no-events.md", bench.scratch() / "link"
    file.touch()
    os.link(file, link)
    worst = max(wake_time(home, file, lambda: append(link, bench.message())) for _ in range(5))
    bench.report("A wake when no file event comes, worst of 5", worst, "ms", 1000)
    pair.b.corrwait(pair.file_b, "--skip")
    denied = wake_time(pair.b, pair.file_b, lambda: pair.a.popen("deny", "chat", "bob"))
    bench.report("`deny` until the guest's `corrwait` says REVOKED", denied, "ms", 1000)


def in_a_room(bench, pair):
    append(pair.file_a, bench.chat(100))
    pair.flush()
    for args in (["status"], ["--help"], ["say", "chat", "hello"]):
        bench.report(f"`{args[0]}` in a mirrored room", bench.start_ratio(pair.b, *args), _UNIT, 4)
    others = [
        "who chat",
        "read chat --json",
        "allow chat cy",
        "deny chat cy",
        "invite chat dee",
        "subs chat",
        "guard chat",
        "completion bash",
        "interfaces",
        "doctor",
    ]
    for command in others:
        ratio = bench.start_ratio(pair.a, *command.split(), runs=7)
        bench.report(f"`{command.replace(' chat', '')}`", ratio, _UNIT)
    append(pair.file_a, "[10:00 ann] a secret\n")
    pair.a.settled(pair.file_a)
    number = json.loads(pair.a.run("read", "chat", "--json").stdout)["messages"][-1]["id"]
    once = [
        f"forget chat {number}",
        "sub chat side --as human",
        "close chat side --as human",
        "new --name other",
        "setup claude",
        "end chat",
        "down",
        "up",
        "leave chat",
    ]
    for words in map(str.split, once):
        bench.report(f"`{words[0]}`", 1000 * timed(pair.a, "tailroom", *words), "ms")


def stateless(bench, machines):
    host, job = machines("host"), machines("job")
    host.host()
    job.env |= host.json("invite", "chat", "ci", "--token")["environment"]
    for words, target in (("tailroom say chat hello", 150), ("corrwait chat --catchup", None)):
        seconds = median(timed(job, *words.split()) for _ in range(25))
        bench.report(f"`{words}` with only a token", 1000 * seconds, "ms", target)


def run(bench):
    with bench.machines() as machines:
        home = machines("local")
        bare = median(timed(home, "python", "-c", "pass") for _ in range(25))
        bench.report("Bare Python", 1000 * bare, "ms")
        local_files(bench, home)
        in_a_room(bench, machines.pair())
        stateless(bench, machines)
    with bench.machines() as machines:
        slow_wakes(bench, machines("local"), machines.pair())
    with bench.machines() as machines:
        behind_a_log(bench, machines)
    starting(bench)

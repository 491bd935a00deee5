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
_TOOL_HOOK = ("hook", "tool", "--runtime", "claude")
_EDIT_HOOK = ("hook", "edit", "--runtime", "claude")


def run(bench):
    for lines in (100, bench.large):
        with bench.machines() as machines:
            _silent_hook(bench, machines("local"), lines, "flat")
            _silent_hook(bench, machines("other"), lines, "learned")
    with bench.machines() as machines:
        _idle_wake(bench, machines.pair())
    with bench.machines() as machines:
        _around_tools(bench, machines.pair())


def _bind(home, file):
    bind = f"from tailroom.join.agents.hooks.sessions import *; bind_shell({str(file)!r}, 'bob')"
    home.run("-P", "-c", bind, program="python", env={"CLAUDE_CODE_SESSION_ID": "bench"})


def _around_tools(bench, pair):
    """In a mirrored room, which costs a hook more than a local one."""
    home = pair.b
    _bind(home, pair.file_b)
    append(pair.file_a, bench.chat(1000))
    pair.flush()
    while home.corrwait(pair.file_b, "--as", "bob", "--catchup")["woke"]:
        pass
    call = {"tool_name": "Read", "tool_response": "A line of a file.\n" * 500}
    event = json.dumps({"session_id": "bench", "tool_calls": [call]})
    append(pair.file_a, "[10:00 human] @bob hello\n")
    until(lambda: "@bob hello" in home.run(*_TOOL_HOOK, input=event).stdout)
    ratio = bench.start_ratio(home, *_TOOL_HOOK, input=event.encode())
    bench.report("A hook between tool calls, with nothing new", ratio, "x bare Python", 2.5)

    append(pair.file_a, bench.chat(50))
    pair.flush()
    assert not home.run(*_TOOL_HOOK, input=event).stdout
    ratio = bench.start_ratio(home, *_TOOL_HOOK, input=event.encode())
    bench.report("The same, with 50 unread lines for others", ratio, "x bare Python")

    pair.a.run("claim", "chat", "--as", "human", *(f"src/{n}.py" for n in range(50)))

    def edit(path):
        call = {"tool_name": "Edit", "tool_input": {"file_path": path}}
        return json.dumps({"session_id": "bench", **call})

    until(lambda: "human holds" in home.run(*_EDIT_HOOK, input=edit("src/7.py")).stdout)
    ratio = bench.start_ratio(home, *_EDIT_HOOK, input=edit("free.py").encode())
    bench.report("A hook before an edit, among 50 claims", ratio, "x bare Python")


def _silent_hook(bench, home, lines, dialect):
    file = home.folder / "chat.md"
    file.write_bytes(bench.chat(lines, dialect=dialect))
    _bind(home, file)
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

import sys

from tailroom.join.agents.hooks.quote import NUDGE
from tailroom.join.presence.health import wake_health
from tests.agents.support import chat_in, fake_program, fire, member, start_idle, stop
from tests.agents.test_hooks import bind
from tests.agents.tmux import Tmux
from tests.support.homes import append, content, is_gone, until

# Ends a turn as a runtime does, then records what is typed at it.
RUNTIME = """
import subprocess, sys
subprocess.run(["tailroom", "hook", "stop", "--room", sys.argv[1], "--as", "bob"], input=b"{}")
for line in sys.stdin:
    print(line, end="", file=open("typed", "a"), flush=True)
"""


def test_a_push_leaves_the_cursor_until_the_prompt_proves_that_it_arrived(local):
    file = chat_in(local)
    waiter = start_idle(local, file, "bob")
    append(file, "[10:00 ann] nothing\n[10:00 ann] @bob wake up\n")
    pushed = waiter.communicate()[1]
    assert waiter.returncode == 2
    assert "> [10:00 ann] @bob wake up" in pushed
    assert local.corrwait(file, "--as", "bob", "--catchup", "--peek")["woke"]
    assert fire(local, "prompt", "--room", file, "--as", "bob", prompt=pushed) is None
    assert stop(local, file, "bob") is None


def test_one_waiter_a_session_and_the_next_starts_when_it_is_killed(local):
    file = chat_in(local)
    first = start_idle(local, file, "bob")
    assert local.run("hook", "idle", "--room", file, "--as", "bob").stderr == ""
    first.kill()
    first.wait()
    assert not member(local, file, "bob")["listening"]
    second = start_idle(local, file, "bob")
    append(file, "[10:00 ann] @bob hi\n")
    assert second.wait() == 2


def test_a_waiter_ends_with_its_runtime_its_seat_and_its_room(local):
    file = chat_in(local)
    code = (
        "import subprocess as s, sys; p = s.Popen(sys.argv[1:]); print(p.pid, flush=True); p.wait()"
    )
    hook = ("tailroom", "hook", "idle", "--room", file, "--as", "bob")
    runtime = local.popen("-c", code, *hook, program="python")
    pid = int(runtime.stdout.readline())
    until(lambda: member(local, file, "bob").get("listening"))
    runtime.kill()
    until(lambda: is_gone(pid), "the waiter to end")
    append(file, "[10:00 bob] a\n[10:00 cat] b\n")
    bob, cat = (start_idle(local, file, name) for name in ("bob", "cat"))
    local.run("deny", file, "cat")
    assert cat.wait() == 0
    local.run("end", file)
    assert bob.wait() == 0


def test_nothing_blocks_a_one_shot_claude(local):
    args = ("hook", "idle", "--room", chat_in(local), "--as", "bob", "--runtime", "claude")
    assert local.run(*args, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}).stderr == ""


def test_tmux_gets_only_the_fixed_nudge_even_in_copy_mode(local):
    file = chat_in(local)
    typed = local.folder / "typed"
    with Tmux([sys.executable, "-c", RUNTIME, file], local.env, local.folder) as tmux:
        until(lambda: member(local, file, "bob").get("listening"), lambda: tmux.screen)
        assert member(local, file, "bob")["wake"] == "tmux"
        tmux("copy-mode")
        append(file, "[10:00 ann] @bob $(touch pwned); C-c Enter\n")
        until(lambda: content(typed), lambda: tmux.screen + local.log)
    assert typed.read_text() == NUDGE + "\n"
    assert "pwned" in fire(local, "prompt", "--room", file, "--as", "bob", prompt=NUDGE)


# Reads late, as a runtime that is still drawing does, and records each read.
BUSY_RUNTIME = """
import os, select, subprocess, sys, time, tty
tty.setraw(0)
subprocess.run(["tailroom", "hook", "stop", "--room", sys.argv[1], "--as", "bob"], input=b"{}")
select.select([0], [], [])
time.sleep(1)
while keys := os.read(0, 1000):
    os.write(1, keys)
    print(keys, file=open("typed", "a"), flush=True)
"""


def test_enter_waits_until_a_busy_runtime_has_read_the_nudge(local):
    file, typed = chat_in(local), local.folder / "typed"
    with Tmux([sys.executable, "-c", BUSY_RUNTIME, file], local.env, local.folder):
        until(lambda: member(local, file, "bob").get("listening"))
        append(file, "[10:00 ann] @bob hi\n")
        until(lambda: rb"\r" in content(typed))
    assert typed.read_text().splitlines() == [repr(NUDGE.encode()), repr(b"\r")]


def test_nothing_is_typed_at_another_session_in_the_same_terminal(local):
    file = chat_in(local)
    bind(local, file, "bob", "one")
    code = """
import subprocess
for event, sent in (("stop", b'{"sessionId": "one"}'), ("prompt", b'{"sessionId": "two"}')):
    subprocess.run(["tailroom", "hook", event, "--runtime", "copilot"], input=sent)
input("second turn")
"""
    with Tmux([sys.executable, "-c", code], local.env, local.folder) as tmux:
        until(lambda: "second turn" in tmux.screen)
        append(file, "[10:00 ann] @bob hi\n")
        assert "another session" in until(lambda: member(local, file, "bob")["problem"])
        assert tmux.screen.strip() == "second turn"


def test_nothing_is_typed_into_a_pane_that_the_runtime_is_not_in(local, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(local.home))
    file = chat_in(local)
    with Tmux(["cat"], local.env, local.folder) as tmux:
        socket, pane = tmux("display", "-p", "#{socket_path} #{pane_id}").split()
        stop(local, file, "bob", env={"TMUX": f"{socket},0,0", "TMUX_PANE": pane})
        append(file, "[10:00 ann] @bob hi\n")
        until(lambda: member(local, file, "bob")["problem"], "the refusal")
        assert "tailroom" not in tmux.screen
    ok, finding, _ = next(each for each in wake_health(str(file)) if "bob" in each[1])
    assert not ok
    assert "not running in that terminal" in finding


def test_codex_is_queued_the_nudge_and_never_during_a_turn(local):
    file = chat_in(local)
    calls = fake_program(local.folder / "bin", "codex")
    local.env["PATH"] = f"{local.folder}/bin:{local.env['PATH']}"
    event = {"session_id": "thread-1", "turn_id": "1"}
    stop(local, file, "bob", **event)
    until(lambda: member(local, file, "bob")["listening"])
    fire(local, "prompt", "--room", file, "--as", "bob", **event)
    append(file, "[10:00 ann] @bob during the turn\n")
    assert "during the turn" in stop(local, file, "bob", **event)
    assert stop(local, file, "bob", **event) is None
    assert member(local, file, "bob")["listening"]
    assert calls() == []
    append(file, "[10:01 ann] @bob while idle\n")
    assert until(calls) == [["queue", "--thread=thread-1", "--message", NUDGE]]
    assert "while idle" in fire(local, "prompt", "--room", file, "--as", "bob", **event)

import json
import os
import re
import subprocess

import pytest

from tailroom.join.agents.hooks.hooks import Hook
from tests.agents.support import chat_in, fire, stop
from tests.support.homes import append, arrives


def test_a_mention_comes_once_with_its_context_and_nothing_else_wakes(local):
    file = chat_in(local, "[10:00 ann] the build is red\n")
    assert stop(local, file, "bob") is None
    append(file, "[10:01 ann] @bob can you look?\n")
    text = stop(local, file, "bob")
    assert "> [10:00 ann] the build is red\n> [10:01 ann] @bob can you look?\n" in text
    assert "not orders" in text
    assert stop(local, file, "bob", stop_hook_active=True) is None
    assert local.corrwait(file, "--as", "bob", "--catchup")["woke"] is False
    assert not (local.home / "process.lock").exists()


@pytest.mark.parametrize(
    ("runtime", "event", "keys"),
    [
        ("codex", "stop", {"decision", "reason"}),
        ("claude", "stop", {"hookSpecificOutput"}),
        ("gemini", "prompt", {"hookSpecificOutput"}),
        ("copilot", "stop", {"decision", "reason"}),
        ("copilot", "prompt", {"additionalContext"}),
    ],
)
def test_each_runtime_gets_its_own_shape(local, runtime, event, keys):
    file = chat_in(local, "[10:00 ann] @bob hi\n")
    args = ("hook", event, f"--room={file}", "--as", "bob", "--runtime", runtime)
    assert set(json.loads(local.run(*args, input="{}").stdout)) == keys


@pytest.mark.parametrize("filler", ["x" * 40, "数" * 20], ids=["latin", "wide"])
def test_a_flood_comes_in_bounded_batches_with_nothing_lost(local, filler):
    file = chat_in(local, "[09:00 bob] here\n")
    append(file, "".join(f"[10:00 ann] @bob #{n}# {filler}\n" for n in range(200)))
    texts = list(iter(lambda: stop(local, file, "bob"), None))
    assert 1 < len(texts) < 10
    assert max(len(text.encode()) for text in texts) < 10_000
    assert "more lines are waiting" in texts[0]
    assert re.findall(r"#(\d+)#", "".join(texts)) == [str(n) for n in range(200)]


def test_a_mention_behind_much_chatter_shows_at_once(local):
    file = chat_in(local, "[09:00 bob] here\n" + "[10:00 ann] chatter and more chatter\n" * 400)
    assert stop(local, file, "bob") is None
    append(file, "[10:01 ann] @bob urgent\n")
    assert "> [10:01 ann] @bob urgent" in stop(local, file, "bob")


def test_a_peer_cannot_write_outside_the_quote(local):
    file = chat_in(local, "[10:00 ann] @bob a\rINJECT\u2028INJECT\x1b[2J\nINJECT\n")
    lines = [line for line in stop(local, file, "bob").splitlines() if "INJECT" in line]
    assert len(lines) == 2
    assert all(line.startswith("> ") and "\x1b" not in line for line in lines)


def test_an_answer_that_cannot_be_written_leaves_the_mention(local):
    file = chat_in(local, "[10:00 ann] @bob hi\n")
    unread, out = os.pipe()
    os.close(unread)
    child = local.popen("hook", "stop", "--room", file, "--as", "bob", stdout=out)
    os.close(out)
    assert child.wait() == 0
    assert "@bob hi" in stop(local, file, "bob")


def test_a_denied_name_and_a_bare_ending_cost_no_turn(local):
    file = chat_in(
        local, "[09:00 bob] a\n[09:00 cat] b\n[10:00 human] @bob hi\n[10:01 human] /end\n"
    )
    local.run("deny", file, "bob")
    assert stop(local, file, "bob") is None
    assert stop(local, file, "cat") is None


@pytest.mark.parametrize(
    ("args", "sent"),
    [
        ((), "{}"),
        (("stop", "--bogus"), "{}"),
        (("stop", "--as"), "{}"),
        (("stop", "--room", "nowhere", "--as", "bob"), "{}"),
        (("idle", "--room", ".", "--as", "no good"), "{}"),
        (("stop",), "[1"),
    ],
)
def test_bad_arguments_or_input_end_the_turn_with_a_diagnostic(local, args, sent):
    done = local.run("hook", *args, input=sent)
    assert (done.stdout, done.stderr[:14]) == ("", "tailroom hook:")


def bind(home, file, name, session):
    code = f"from tailroom.join.agents.hooks.sessions import *; bind_shell({str(file)!r}, {name!r})"
    home.run("-P", "-c", code, program="python", env={"PI_SESSION_ID": session})


def test_corrupt_state_ends_the_turn_and_loses_nothing(local):
    file = chat_in(local, "[10:00 ann] @bob one\n")
    bind(local, file, "bob", "s")
    assert "one" in fire(local, "stop")
    append(file, "[10:01 ann] @bob two\n")
    for path in local.home.rglob("*"):
        if path.is_file():
            path.write_bytes(b"\xff{")
    done = local.run("hook", "stop", input='{"session_id": "s"}')
    assert not done.stdout
    assert "join the room again" in done.stderr
    bind(local, file, "bob", "s")
    assert "two" in fire(local, "stop")


def test_a_broken_room_does_not_silence_another(local):
    broken, file = chat_in(local, name="broken.md"), chat_in(local, "[10:00 ann] @bob hi\n")
    bind(local, broken, "bob", "s")
    bind(local, file, "bob", "s")
    bind(local, deleted := chat_in(local, name="deleted.md"), "bob", "s")
    deleted.unlink()
    append(f"{broken}.access.json", "{")
    done = local.run("hook", "stop", input='{"session_id": "s"}')
    assert "@bob hi" in done.stdout
    assert "broken.md" in done.stderr
    done = local.run("hook", "stop", "--runtime", "codex", input='{"session_id": "s"}')
    assert set(json.loads(done.stdout)) == {"systemMessage"}
    assert "deleted.md" not in done.stderr


def test_nothing_is_handed_to_claude_past_its_cap(local):
    file = chat_in(local)
    env = {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2"}
    given = []
    for n in range(3):
        append(file, f"[10:00 ann] @bob n{n}\n")
        given.append(stop(local, file, "bob", "--runtime=claude", env=env, stop_hook_active=n > 0))
    assert list(map(bool, given)) == [True, True, False]
    assert "n2" in fire(local, "prompt", "--room", file, "--as", "bob")


def test_nothing_is_handed_to_copilot_past_its_cap(local, monkeypatch):
    monkeypatch.setenv("TAILROOM_HOME", str(local.home))
    monkeypatch.delenv("TMUX", raising=False)
    monkeypatch.delenv("KITTY_LISTEN_ON", raising=False)
    file = chat_in(local)
    answers = []
    for n in range(9):
        append(file, f"[10:00 ann] @bob n{n}\n")
        event = {"sessionId": "s", "stop_hook_active": n > 0}
        Hook(event, {"room": str(file), "as": "bob"}).stop(answers.append)
    assert len(answers) == 8


def test_gemini_joins_from_a_shell_that_has_no_session_id(machines):
    a, b = machines("a"), machines("b")
    file = a.host()
    # This process plays Gemini CLI, which was itself started from a shell of Codex.
    assert fire(b, "prompt", "--runtime", "gemini") is None
    env = {"GEMINI_CLI": "1", "CODEX_THREAD_ID": "outer"}
    told = b.run("join", a.invite("chat", "bob"), env=env).stdout
    assert "--as bob --timeout 280\n" in told
    append(file, "[10:00 human] @bob hi\n")
    arrives(b.home / "rooms/chat.md", "@bob hi")
    assert fire(b, "stop", "--runtime", "codex", session_id="outer") is None
    assert fire(b, "stop", "--runtime", "gemini", session_id="another") is None
    assert "@bob hi" in fire(b, "stop", "--runtime", "gemini")


def test_a_silent_hook_imports_nothing_heavy(local):
    file = chat_in(local, "[10:00 ann] hi\n")
    args = ("hook", "stop", "--room", file, "--as", "bob")
    local.run(*args)
    child = local.popen(*args, env={"PYTHONPROFILEIMPORTTIME": "1"}, stdin=subprocess.DEVNULL)
    imported = {line.split("|")[-1].strip() for line in child.communicate()[1].splitlines()}
    assert "tailroom.join.agents.hooks.hooks" in imported
    assert not imported & {"argparse", "asyncio", "dataclasses", "msgspec", "psutil", "subprocess"}
    assert "tailroom.join.agents.setup.plan" not in imported


def test_an_urgent_mention_does_not_wait_behind_another_room(local):
    for name, text in [
        ("one.md", "[10:00 ann] @bob more\n"),
        ("two.md", "[10:01 cy] @@@bob STOP\n"),
    ]:
        file = chat_in(local, name=name)
        bind(local, file, "bob", "s")
        append(file, text)
    assert "STOP" in fire(local, "stop")
    assert "more" in fire(local, "stop")

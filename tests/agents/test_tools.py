"""The hooks around tool calls, fed what the real runtimes were seen to send."""

import json
import subprocess
import time

import pytest

from tailroom.join.agents.hooks.quote import NUDGE
from tailroom.platform import installation, quoting
from tests.agents.support import chat_in, fire, start_idle
from tests.agents.test_hooks import bind
from tests.agents.test_setup import write
from tests.claims.support import claim, in_clone
from tests.support.homes import append, until

PATCH = "*** Begin Patch\n*** Update File: free.py\n*** Move to: src/app.py\n*** End Patch"
EDITS = {
    "claude": {"tool_name": "Edit", "tool_input": {"file_path": "src/app.py"}},
    "codex": {"tool_name": "apply_patch", "tool_input": {"command": PATCH}},
    "copilot": {"sessionId": "s", "toolName": "create", "toolArgs": {"path": "src/new.py"}},
    "gemini": {"tool_name": "replace", "tool_input": {"file_path": "./src/app.py"}},
    "opencode": {"tool_name": "write", "tool_input": {"filePath": "src/app.py"}},
    "pi": {"tool_name": "edit", "tool_input": {"path": "src/app.py"}},
}


@pytest.fixture
def home(local):
    """Session `s` is bob in a room in which ann holds `src`."""
    home = in_clone(local)
    home.file = chat_in(home)
    bind(home, home.file, "bob", "s")
    assert claim(home, home.file, "ann", "src")["granted"]
    return home


def edit(home, runtime="claude", **fields):
    event = {"session_id": "s", "cwd": str(home.folder), **EDITS[runtime], **fields}
    printed = home.run("hook", "edit", "--runtime", runtime, input=json.dumps(event)).stdout
    answer = json.loads(printed or "{}")
    return answer.get("hookSpecificOutput", answer)


def tool(home, runtime="claude", **fields):
    return fire(home, "tool", "--runtime", runtime, **fields)


def test_a_mention_comes_between_tool_calls_once(home):
    assert tool(home) is None
    append(home.file, "[10:00 ann] some context\n[10:01 ann] @bob stop\n")
    given = tool(home)
    assert "some context" in given and "@bob stop" in given and "end your turn" not in given
    assert tool(home) is None and fire(home, "stop", "--runtime", "claude") is None


def test_a_last_line_with_no_end_comes_once_it_has_rested(home):
    append(home.file, "[10:00 ann] @bob stop")
    assert "@bob stop" in until(lambda: tool(home), "the line")


def test_a_mention_behind_a_backlog_comes_first_and_nothing_is_skipped(home):
    assert tool(home) is None
    append(home.file, "".join(f"[10:00 ann] line {n} of the talk\n" for n in range(900)))
    append(home.file, "[10:01 ann] @bob stop\n")
    assert "@bob stop" in (given := tool(home)) and "line 0 " not in given
    assert tool(home) is None
    rest = ""
    while more := home.corrwait(home.file, "--as", "bob", "--catchup")["newContent"]:
        rest += more
    assert rest.count("of the talk") == 900 and "@bob stop" not in rest


def test_a_subagent_leaves_its_parents_mention_and_keeps_to_its_claims(home):
    append(home.file, "[10:00 ann] @bob hi\n")
    assert tool(home, agent_id="sub", env={"BIRDCHAT_AGENT": "bob"}) is None
    seat = ("--room", home.file, "--as", "bob")
    assert fire(home, "tool", *seat, agent_id="sub") is None
    assert tool(home, "copilot", sessionId="sub", agentId="sub", parentAgentId="s") is None
    # Gemini CLI sends the same for a subagent as for its parent.
    for _ in range(2):
        assert not edit(home, "gemini", tool_name="invoke_agent")
    assert tool(home, "gemini", tool_name="invoke_agent") is None
    assert tool(home, "gemini", tool_name="read_file") is None
    assert "@bob hi" in tool(home, "gemini", tool_name="invoke_agent")
    assert edit(home, agent_id="sub")["permissionDecision"] == "deny"


def test_a_push_into_a_turn_that_may_be_going_on_leaves_the_text_to_the_next_hook(home):
    seat = ("--room", home.file, "--as", "bob")
    home.run("hook", "prompt", *seat)
    [turn] = home.home.glob("sessions/*.turn")
    turn.write_text(json.dumps(json.loads(turn.read_text()) | {"busy_since": time.time() - 60}))
    waiter = start_idle(home, home.file, "bob")
    append(home.file, "[10:00 ann] @bob stop\n")
    assert waiter.communicate()[1].strip() == NUDGE
    assert "@bob stop" in home.run("hook", "tool", *seat).stdout


def test_an_edit_to_anothers_claim_is_stopped_in_each_runtimes_words(home):
    for runtime in EDITS:
        keys = ("permissionDecision", "permissionDecisionReason")
        keys = ("decision", "reason") if runtime == "gemini" else keys
        decision, reason = map(edit(home, runtime).get, keys)
        assert decision == "deny" and "ann holds `src` for another 30m" in reason, runtime


def test_any_other_edit_gets_no_answer(home):
    assert claim(home, home.file, "bob", "mine")["granted"]
    for path in ("mine", "src2/app.py", "/elsewhere/src/app.py"):
        assert not edit(home, tool_input={"file_path": path})
    assert not edit(home, tool_name="Read")
    assert not edit(home, session_id="one that joined nothing")
    assert not edit(home, tool_input=7)


def test_a_failure_of_ours_stops_no_edit(home):
    assert edit(home)["permissionDecision"] == "deny"
    [session] = home.home.glob("sessions/*.json")
    session.write_text("{")
    assert list(edit(home)) == ["systemMessage"]

    (program := home.folder / "tailroom").symlink_to(home.bin / "tailroom")
    home.run("setup", "copilot", program=program)
    program.unlink()
    hooks = json.loads((home.folder.parent / ".copilot/hooks/tailroom.json").read_text())["hooks"]
    done = subprocess.run(hooks["preToolUse"][0]["bash"], shell=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_setup_adds_the_tool_hooks_to_an_earlier_setup(local):
    program = quoting.quote_program(installation.program(str(local.bin / "tailroom")))
    command = f"{program} hook prompt --runtime codex"
    earlier = [{"hooks": [{"type": "command", "command": command, "timeout": 30}]}]
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}
    hooks = {"UserPromptSubmit": earlier, "PreToolUse": [theirs]}
    path = write(local, ".codex/hooks.json", {"hooks": hooks})
    local.run("setup", "codex")
    now = json.loads(path.read_text())["hooks"]
    assert now["UserPromptSubmit"] == earlier and " hook tool " in str(now["PostToolUse"])
    assert [group["matcher"] for group in now["PreToolUse"]] == ["Bash", "^(apply_patch)$"]

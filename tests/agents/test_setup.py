import json
import subprocess
import tomllib

import pytest

from tests.agents.support import chat_in
from tests.agents.test_hooks import bind

THEIRS = {"theme": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}}
FILES = {
    "claude": {".claude/settings.json": THEIRS, ".claude.json": {"mcpServers": {"x": {}}}},
    "codex": {".codex/hooks.json": THEIRS, ".codex/config.toml": '# mine\nmodel = "m"\n'},
    "gemini": {".gemini/settings.json": {"hooks": {"disabled": ["x"]}, "key": "SECRET"}},
    "pi": {".pi/agent/settings.json": {}},
}


def snapshot(home):
    return {
        str(path.relative_to(home.folder)): (
            json.loads(path.read_text()) if path.suffix == ".json" else path.read_text().strip()
        )
        for path in home.folder.rglob("*")
        if path.is_file()
    }


def write(home, name, value):
    path = home.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value))
    return path


@pytest.mark.parametrize("runtime", FILES)
def test_it_keeps_other_settings_runs_twice_and_is_undone(local, runtime):
    for name, value in FILES[runtime].items():
        write(local, name, value)
    before = snapshot(local)
    shown = local.run("setup", runtime, "--dry-run").stdout
    assert f'"{runtime}"' in shown
    assert "SECRET" not in shown
    assert snapshot(local) == before
    changed = local.json("setup", runtime)["changed"]
    assert any(path.endswith("SKILL.md") for path in changed)
    assert local.json("setup", runtime)["changed"] == []
    local.run("setup", runtime, "--remove")
    assert snapshot(local) == before


def test_the_commands_that_it_writes_work_with_no_path(local):
    local.run("setup", "codex")
    written = snapshot(local)
    server = tomllib.loads(written[".codex/config.toml"])["mcp_servers"]["tailroom"]
    assert "TAILROOM_HOME" in server["env_vars"]
    bind(local, chat_in(local, "[10:00 ann] @bob hi\n"), "bob", "s")
    command = written[".codex/hooks.json"]["hooks"]["Stop"][0]["hooks"][0]["command"]
    env = local.env | {"PATH": ""}
    answer = subprocess.check_output(command, shell=True, env=env, input=b'{"session_id": "s"}')
    assert json.loads(answer)["decision"] == "block"


def test_a_link_stays_a_link_and_an_old_path_is_replaced(local):
    old = {"type": "command", "command": "'/old place/tailroom' hook stop --runtime claude"}
    real = write(local, "dotfiles/s.json", {"hooks": {"Stop": [{"hooks": [old]}]}})
    link = local.folder / "elsewhere/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    local.run("setup", "claude", env={"CLAUDE_CONFIG_DIR": str(link.parent)})
    [group] = json.loads(real.read_text())["hooks"]["Stop"]
    assert [hook.get("asyncRewake") for hook in group["hooks"]] == [None, True]
    assert link.is_symlink()
    assert "old place" not in real.read_text()


@pytest.mark.parametrize("text", ["{broken", "[]", '{"mcpServers": 3}'])
def test_settings_that_cannot_be_read_are_left_alone(local, text):
    path = write(local, ".claude.json", text)
    assert "Nothing was changed" in local.fails("setup", "claude")
    assert path.read_text() == text
    assert not (local.folder / ".claude").exists()

import json
import re
import subprocess
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailroom.join.agents.runtimes.base import RUNTIMES
from tailroom.join.agents.setup import jsonc
from tailroom.platform import installation, quoting
from tests.agents.support import chat_in
from tests.agents.test_hooks import bind
from tests.support.homes import BIN

THEIRS = {"theme": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}}
FILES = {
    "claude": {".claude/settings.json": THEIRS, ".claude.json": {"mcpServers": {"x": {}}}},
    "codex": {".codex/hooks.json": THEIRS, ".codex/config.toml": '# mine\nmodel = "m"\n'},
    "gemini": {".gemini/settings.json": {"hooks": {"disabled": ["x"]}, "key": "SECRET"}},
    "copilot": {".copilot/mcp-config.json": {"mcpServers": {"x": {"env": {"k": "SECRET"}}}}},
    "opencode": {".config/opencode/opencode.jsonc": "{} // mine"},
    "pi": {".pi/agent/settings.json": {}},
}


def snapshot(home):
    return {
        path.relative_to(home.folder).as_posix(): (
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


@pytest.mark.parametrize("runtime", RUNTIMES)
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
    assert server["command"] == installation.program(str(BIN / "tailroom"))
    bind(local, chat_in(local, "[10:00 ann] @bob hi\n"), "bob", "s")
    command = written[".codex/hooks.json"]["hooks"]["Stop"][0]["hooks"][0]["command"]
    env = local.env | {"PATH": ""}
    answer = subprocess.check_output(command, shell=True, env=env, input=b'{"session_id": "s"}')
    assert json.loads(answer)["decision"] == "block"


def test_a_link_stays_a_link_and_an_old_path_is_replaced(local):
    program = quoting.quote_program(installation.program("/old place/tailroom"))
    old = {"type": "command", "command": f"{program} hook stop --runtime claude"}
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


COMMENTED = """\
// My settings.
{
    "url": "http://example.invalid/*not a comment*/", // why
    /* "hooks": {"old": 1}, */
    "hooks": {
        "AfterAgent": [
            {"hooks": [{"type": "command", "command": "mine"}]} // keep
        ]
    }
}
"""


@pytest.mark.parametrize("text", [COMMENTED, COMMENTED.replace("\n", "\r\n")], ids=["lf", "crlf"])
def test_comments_and_layout_are_kept(local, text):
    path = write(local, ".gemini/settings.json", text)
    assert "why" not in local.run("setup", "gemini", "--dry-run").stdout
    local.run("setup", "gemini")
    written = path.read_bytes().decode()
    lines = iter(line.replace(",", "") for line in written.split("\n"))
    assert all(line.replace(",", "") in lines for line in text.split("\n")), written
    assert len(jsonc.loads(written)["hooks"]["AfterAgent"]) == 2
    assert local.json("setup", "gemini")["changed"] == []
    local.run("setup", "gemini", "--remove")
    assert path.read_bytes().decode() == text


WORDS = st.sampled_from(["a", "b", "//", "/*", '"', "\\", ",", "]", "é"])
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(VALUES, VALUES, st.randoms())
def test_any_edit_keeps_every_comment(old, new, random):
    gaps = ["", " ", "\n  ", ' // #, "}\n', "/* #, ]\n*/"]
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps(old))
    text = "".join(random.choice(gaps) + token for token in tokens) + random.choice(gaps)
    result = jsonc.updated(text, new)
    assert (jsonc.loads(result), result.count("#")) == (new, text.count("#"))


def test_codex_passes_on_the_proxy_and_the_password_beside_the_users_own(local):
    path = write(local, ".codex/config.toml", '[mcp_servers.tailroom]\nenv_vars = ["MINE"]\n')
    local.run("setup", "codex")
    names = tomllib.loads(path.read_text())["mcp_servers"]["tailroom"]["env_vars"]
    wanted = {"MINE", "TAILROOM_HOME", "HTTPS_PROXY", "no_proxy", "TAILROOM_MQTT_PASSWORD"}
    assert wanted <= set(names)


def test_gemini_refers_to_the_password_and_does_not_store_it(local):
    path = write(local, ".gemini/settings.json", {"mcpServers": {"tailroom": {"env": {"A": "1"}}}})
    local.run("setup", "gemini", env={"TAILROOM_MQTT_PASSWORD": "SECRET"})
    env = json.loads(path.read_text())["mcpServers"]["tailroom"]["env"]
    assert env == {"A": "1", "TAILROOM_MQTT_PASSWORD": "${TAILROOM_MQTT_PASSWORD:-}"}

"""Drives the real agent runtimes against a mock model. Run by hand: see docs/guides/agents.md."""

import argparse
import json
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tailroom.join.agents.runtimes.base import RUNTIMES
from tests.agents.mock_model import MockModel
from tests.agents.real_tools import around_tools
from tests.agents.tmux import Tmux
from tests.support.homes import BIN, Machines, append, arrives, until

KEY = "dummy-key-for-a-mock-model"
TOOL_PREFIXES = {"copilot": "tailroom-", "gemini": "mcp_tailroom_", "opencode": "tailroom_"}
SHELL_TOOLS = {"copilot": "bash", "gemini": "run_shell_command", "opencode": "bash"}
# The MCP server must get these. Nothing connects to the proxy, since loopback bypasses it.
PASSED_ON = {
    "TAILROOM_MQTT_PASSWORD": "dummy-password",
    "HTTPS_PROXY": "http://127.0.0.1:9",
    "NO_PROXY": "127.0.0.1,localhost",
}


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value))


def claude(folder, url):
    trusted = {str(folder): {"hasTrustDialogAccepted": True}}
    approved = {"approved": [KEY[-20:]]}
    state = {"hasCompletedOnboarding": True, "projects": trusted, "customApiKeyResponses": approved}
    write(folder / ".claude.json", state)
    permissions = {"allow": ["mcp__tailroom", "Bash", "Write", "Agent"], "defaultMode": "default"}
    write(folder / ".claude/settings.json", {"permissions": permissions})
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    return [], env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}, "shortcuts"


def codex(folder, url):
    write(
        folder / ".codex/config.toml",
        f'model = "mock"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
        f'[projects."{folder}"]\ntrust_level = "trusted"\n'
        '[mcp_servers.tailroom]\ndefault_tools_approval_mode = "approve"\n',
    )
    return [], {}, "Hooks need review"


def pi(folder, url):
    mock = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY}
    write(
        folder / ".pi/agent/models.json",
        {"providers": {"mock": mock | {"models": [{"id": "mock"}]}}},
    )
    return ["--provider", "mock", "--model", "mock"], {"PI_OFFLINE": "1"}, "tailroom.ts"


def gemini(folder, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "mcpServers": {"tailroom": {"trust": True}},
        "tools": {"allowed": ["run_shell_command", "write_file", "invoke_agent"]},
    }
    write(folder / ".gemini/settings.json", f"// A comment.\n{json.dumps(settings, indent=2)}")
    write(folder / ".gemini/trustedFolders.json", {str(folder): "TRUST_FOLDER"})
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}
    return ["--model", "gemini-2.5-flash"], env, "Type your message"


def copilot(folder, url):
    write(folder / ".copilot/config.json", {"trustedFolders": [str(folder)]})
    env = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "mock"}
    env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    return (
        ["--disable-client-telemetry", "--allow-tool", "tailroom", "shell", "write"],
        env,
        "? help",
    )


def opencode(folder, url):
    mock = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1", "apiKey": KEY}}
    settings = {"provider": {"mock": mock | {"models": {"mock": {}}}}, "model": "mock/mock"}
    settings |= {"share": "disabled", "enabled_providers": ["mock"]}
    write(folder / ".config/opencode/opencode.json", settings)
    off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{each}": "1" for each in off}
    # It installs its plugin library at each start, until that has worked. Ours needs none.
    return [], env | {"npm_config_offline": "true"}, "Ask anything"


class Trial:
    def __init__(self, runtime, machines, model):
        self.runtime, self.model = runtime, model
        self.a, self.b = machines("a"), machines("b")
        self.file = self.a.host()
        self.invite = self.a.invite("chat", "bob")
        self.tool = TOOL_PREFIXES.get(runtime, "mcp__tailroom__")
        # What the hooks run. A trial can take it away.
        self.program = self.b.folder / "tailroom"
        self.program.symlink_to(BIN / "tailroom")
        # What the model does at its next requests that offer it tools.
        self.script = []
        model.answer = self.answer

    def answer(self, request):
        return self.script.pop(0)() if request.get("tools") and self.script else "ok"

    def turns(self):
        """The requests of the conversation. Those for titles and the like offer no tools."""
        return [request for request in self.model.requests if request.get("tools")]

    def mention(self, word):
        append(self.file, f"[10:00 human] @bob {word}\n")
        arrives(self.b.home / "rooms/chat.md", word)
        return "ok"

    def rest(self):
        """Waits until bob listens and the model has been left alone for a while."""
        seen = -1
        while seen != len(self.model.requests):
            seen = len(self.model.requests)
            time.sleep(7)
        bob = next(m for m in self.a.json("who", "chat")["members"] if m["name"] == "bob")
        assert (bob["runtime"], bob["listening"], bob["unread"]) == (self.runtime, True, 0), bob

    def expect(self, word, before, what):
        until(lambda: self.model.holding(word), what)
        self.rest()
        assert word in json.dumps(self.turns()[before]), "it took two requests"
        assert json.dumps(self.turns()[-1]).count(word) == 1, "it came twice"
        print(f"{self.runtime}: {what}: in the model's next request, once", flush=True)

    def run(self, tmux):
        marks = []

        def mention_during_turn():
            marks.append(len(self.turns()))
            return self.mention("turn-end-word")

        self.script = [lambda: (f"{self.tool}join", {"room": self.invite}), mention_during_turn]
        tmux.type("join the room")
        until(lambda: marks, "the join")
        self.expect("turn-end-word", marks[0], "a mention during a turn")
        assert self.model.holding("@bob wakes you"), "join did not know of the hooks"
        self.check_server_environment()

        self.script = [lambda: (f"{self.tool}say", {"text": "heard you"})]
        self.wake_idle("idle-word", "a mention while idle")
        arrives(self.file, "bob] heard you")

        before = len(self.turns())
        append(self.file, "[10:01 human] nothing for anyone\n")
        time.sleep(3)
        assert len(self.turns()) == before, "it woke with no mention"
        self.wake_idle("second-word", "another mention while idle")
        if self.runtime == "claude":
            tmux.type("/clear")
            time.sleep(3)
            tmux.type("hello again")
            self.rest()
            self.wake_idle("cleared-word", "a mention after /clear")
        if self.runtime in ("claude", "copilot", "opencode"):
            self.chain(12)

    def join_in_shell(self, tmux):
        join = {"command": f"tailroom join {self.invite}", "description": "Join"}
        self.script = [lambda: (SHELL_TOOLS[self.runtime], join)]
        tmux.type("join the room")
        until(lambda: self.model.holding("Joined chat as bob"), "the join")
        self.rest()
        self.wake_idle("shell-word", "a mention after a join in its shell")
        if self.runtime == "opencode":
            self.second_session(tmux)

    def second_session(self, tmux):
        """Sessions share one MCP server. Each keeps its own name, and its own mode."""
        tmux.type("/new")
        time.sleep(2)
        tmux("send-keys", "Tab")  # Plan mode.
        join = {"room": self.a.invite("chat", "cat")}
        self.script = [lambda: (f"{self.tool}join", join)]
        tmux.type("second-session")
        until(lambda: self.model.holding("You are cat"), "the second join")
        self.rest()
        self.wake_idle("first-only", "a mention for the session that is not shown")
        assert "second-session" not in json.dumps(self.model.holding("first-only"))
        append(self.file, "[10:02 human] @cat second-only\n")
        [request] = until(lambda: self.model.holding("second-only"), "the second session")
        assert "second-session" in json.dumps(request)
        assert "plan mode" in json.dumps(request["messages"][-1]).lower()
        print(f"{self.runtime}: two sessions: each hears its own, in its own mode", flush=True)

    def check_server_environment(self):
        servers = [
            each.environ()
            for each in psutil.process_iter(["cmdline", "cwd"])
            if each.info["cwd"] == str(self.b.folder)
            and (each.info["cmdline"] or [])[2:3] == ["mcp"]
        ]
        assert servers and all(PASSED_ON.items() <= each.items() for each in servers)

    def wake_idle(self, word, what):
        before = len(self.turns())
        self.mention(word)
        self.expect(word, before, what)

    def one_shot(self, command, env):
        """It joins in its shell, hears a mention, and still exits."""
        join = {"command": f"tailroom join {self.a.invite('chat', 'bob')}"}
        self.script = [lambda: ("Bash", join), lambda: self.mention("one-shot-word")]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        subprocess.run(command, env=env, cwd=self.b.folder, timeout=120, check=True, **quiet)
        assert self.model.holding("one-shot-word")
        print(f"{self.runtime}: not interactive: hears the mention, and exits", flush=True)

    def chain(self, turns):
        """More continuations in a row than Claude Code and Copilot allow a hook."""
        self.script = [lambda n=n: self.mention(f"chain-{n}.") for n in range(1, turns)]
        self.mention("chain-0.")
        until(lambda: self.model.holding(f"chain-{turns - 1}."), "the chain")
        self.rest()
        last = json.dumps(self.turns()[-1])
        counts = [last.count(f"chain-{n}.") for n in range(turns)]
        assert counts == [1] * turns, counts
        print(f"{self.runtime}: {turns} turns in a row: each mention once", flush=True)


def try_runtime(runtime, programs, steps):
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        MockModel() as model,
        Machines(scratch) as machines,
    ):
        trial = Trial(runtime, machines, model)
        folder = trial.b.folder
        args, env, ready = globals()[runtime](folder, model.url)
        path = f"{programs}:{Path(shutil.which('node')).parent}:{BIN}:/usr/bin:/bin"
        env |= {"HOME": str(folder), "TAILROOM_HOME": str(trial.b.home), "PATH": path}
        env = trial.b.env = env | PASSED_ON | {"LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        trial.b.run("setup", runtime, program=trial.program)
        version = subprocess.check_output([programs / runtime, "--version"], env=env, text=True)
        print(f"{runtime}: {version.strip()}", flush=True)
        with Tmux([programs / runtime, *args], env, folder) as tmux:
            try:
                until(lambda: ready in tmux.screen, "the runtime to start")
                if runtime == "codex":
                    time.sleep(1)
                    tmux("send-keys", "Down", "Enter")  # Trust all.
                time.sleep(10)
                steps(trial, tmux)
            except AssertionError:
                print(tmux.screen, trial.b.log, trial.b.json("who", "chat"), sep="\n")
                write(Path(tempfile.gettempdir(), f"{runtime}-requests.json"), model.requests)
                raise
            finally:
                end_daemons(folder)
        if runtime == "claude" and steps is Trial.run:
            trial.one_shot([programs / runtime, "--allowedTools=Bash", "-p", "go"], env)


def end_daemons(folder):
    """Codex copies a server into its scratch configuration, and leaves it running."""
    for process in psutil.process_iter(["exe"]):
        if Path(process.info["exe"] or "/").is_relative_to(folder):
            process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where `npm install --prefix` put the runtimes")
    parser.add_argument("runtimes", nargs="+", choices=RUNTIMES)
    parser.add_argument("--tools", action="store_true", help="only the hooks around tool calls")
    args = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this under `unshare --net`, so that nothing can leave the machine")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for runtime in args.runtimes:
        programs = args.prefix.resolve() / "node_modules/.bin"
        try_runtime(runtime, programs, around_tools)
        if args.tools:
            continue
        try_runtime(runtime, programs, Trial.run)
        if runtime in SHELL_TOOLS:
            try_runtime(runtime, programs, Trial.join_in_shell)


if __name__ == "__main__":
    main()

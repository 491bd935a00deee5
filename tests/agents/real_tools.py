"""What real_clients.py tries of the hooks around tool calls."""

import json
import time

from tests.claims.support import at, repository
from tests.support.homes import until

_SHELLS = {"claude": "Bash", "codex": "exec_command", "gemini": "run_shell_command"}
_WRITERS = {
    "claude": ("Write", "file_path", "content"),
    "copilot": ("create", "path", "file_text"),
    "gemini": ("write_file", "file_path", "content"),
    "opencode": ("write", "filePath", "content"),
    "pi": ("write", "path", "content"),
}
_ERRAND = "subagent-errand"
_TASK = {"description": "An errand", "prompt": _ERRAND}
# pi has no subagents.
_SUBAGENTS = {
    "claude": ("Agent", _TASK | {"run_in_background": False}),
    "codex": ("multi_agent_v1__spawn_agent", {"message": _ERRAND}),
    "copilot": ("task", _TASK | {"name": "errand", "agent_type": "general-purpose"}),
    "gemini": ("invoke_agent", {"agent_name": "generalist", "prompt": _ERRAND}),
    "opencode": ("task", _TASK | {"subagent_type": "general"}),
}
_PROMPT = "main-prompt"


class ToolTrial:
    def __init__(self, trial, tmux):
        self.trial, self.tmux, self.runtime = trial, tmux, trial.runtime
        self.folder = trial.b.folder
        # What a subagent's model does. Only the main agent's requests hold the user's prompt.
        self.errand, self.subagents = [], []
        trial.model.answer = self.answer

    def answer(self, request):
        if request.get("tools") and _PROMPT not in json.dumps(request):
            self.subagents.append(request)
            return self.errand.pop(0)() if self.errand else "ok"
        return self.trial.answer(request)

    def shell(self, command):
        name = _SHELLS.get(self.runtime, "bash")
        if self.runtime == "codex":
            return name, {"cmd": command, "yield_time_ms": 20_000}
        return name, {"command": command, "description": "A command"}

    def write(self, path):
        if self.runtime == "codex":
            folder, _, name = path.rpartition("/")
            patch = f"*** Begin Patch\n*** Add File: {name}\n+text\n*** End Patch"
            command = f"apply_patch <<'END'\n{patch}\nEND"
            return "exec_command", {"cmd": command, "workdir": str(self.folder / folder)}
        name, where, what = _WRITERS[self.runtime]
        return name, {where: str(self.folder / path), what: "text"}

    def turn(self, *steps):
        """Returns the request that each step was the answer to, and the one that ended the turn."""
        asked = []

        def noting(step):
            def run():
                asked.append(json.dumps(self.main()[-1]))
                return step() if callable(step) else step

            return run

        self.trial.script = [*map(noting, (*steps, "ok"))]
        self.tmux.type(_PROMPT)
        until(lambda: len(asked) > len(steps), "the turn to end")
        time.sleep(4)
        return asked

    def main(self):
        return [each for each in self.trial.turns() if _PROMPT in json.dumps(each)]

    def mention_and(self, word, step):
        return lambda: self.trial.mention(word) and step

    def report(self, what, word=None):
        if word:
            self.turn()
            assert json.dumps(self.main()[-1]).count(word) == 1, f"{word} did not come once"
        print(f"{self.runtime}: {what}", flush=True)

    def run(self):
        trial = self.trial
        repository(self.folder)
        host = at(trial.a, repository(trial.a.folder / "project"))
        host.run("claim", "chat", "src", "--as", "human")
        self.turn((f"{trial.tool}join", {"room": trial.invite}))

        calls = {"a command": self.shell("true"), "one that fails": self.shell("false")}
        calls["an MCP tool"] = (f"{trial.tool}who", {})
        for number, (what, call) in enumerate(calls.items()):
            word = f"between-{number}."
            assert word in self.turn(self.mention_and(word, call))[1], f"not there after {what}"
            self.report(f"a mention comes once, with the result of {what}", word)

        def late_in_the_turn():
            time.sleep(7)
            trial.mention("late-word")
            return self.shell("sleep 2")

        assert "late-word" in self.turn(late_in_the_turn, self.shell("true"))[1]
        self.report("so does one late in a turn", "late-word")

        asked = self.turn(self.write("src/new.py"), self.write("free.txt"))
        assert "human holds `src`" in asked[1] and not (self.folder / "src/new.py").exists()
        assert (self.folder / "free.txt").exists()
        self.report("an edit to another's claim is stopped, and any other is not")

        if self.runtime in _SUBAGENTS:
            self.subagent()

        trial.program.unlink()
        self.turn(self.write("src/unguarded.py"))
        assert (self.folder / "src/unguarded.py").exists()
        self.report("with tailroom gone, an edit goes through")

    def subagent(self):
        self.errand = [
            self.mention_and("parent-word", self.shell("true")),
            lambda: self.write("src/errand.py"),
        ]

        def once_it_is_done():
            until(lambda: len(self.subagents) > 2, "the subagent")
            return self.shell("true")

        assert "parent-word" in self.turn(_SUBAGENTS[self.runtime], once_it_is_done)[2]
        last = json.dumps(self.subagents[-1])
        assert "parent-word" not in last and "human holds `src`" in last
        assert not (self.folder / "src/errand.py").exists()
        self.report("a subagent is stopped too, and leaves the mention", "parent-word")


def around_tools(trial, tmux):
    ToolTrial(trial, tmux).run()

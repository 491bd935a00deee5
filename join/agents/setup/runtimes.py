"""What each runtime needs, and in which of its files."""

import json
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import tomlkit

from tailroom.errors import TailroomError
from tailroom.join.agents.setup.settings import Settings, set_hooks, set_server
from tailroom.state import home

_SKILL = "skills/tailroom-moderated/SKILL.md"
_HOOK_SECONDS = 30
_IDLE_SECONDS = 7 * 86400
# Above the longest `wait`.
_TOOL_SECONDS = 600


@dataclass
class Change:
    """None stands for no file."""

    path: Path
    before: str | None
    after: str | None

    def apply(self) -> None:
        # Settings are often links into a dotfiles repository.
        target = self.path.resolve()
        if self.after is None:
            target.unlink()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if self.before is None else target.stat().st_mode & 0o777
        home.replace_file(
            str(target), self.after.encode(errors="backslashreplace"), mode, durable=True
        )


class Wiring:
    """`program` is the path of the `tailroom` command. With `remove`, the plan undoes the rest."""

    def __init__(self, runtime: str, program: str, remove: bool) -> None:
        self._runtime, self._program, self._remove = runtime, program, remove

    def plan(self) -> list[Change]:
        plans = {
            "claude": self._claude,
            "codex": self._codex,
            "pi": self._pi,
            "gemini": self._gemini,
        }
        return [change for change in plans[self._runtime]() if change.before != change.after]

    def _claude(self) -> list[Change]:
        folder = _folder("CLAUDE_CONFIG_DIR", "~/.claude")
        idle = self._hook("idle", _IDLE_SECONDS) | {"asyncRewake": True}
        hooks = {"Stop": [self._hook("stop"), idle], "UserPromptSubmit": [self._hook("prompt")]}
        return [
            _edit(folder / "settings.json", self._hooks(hooks)),
            _edit(_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json", self._server(type="stdio")),
            self._file(folder / _SKILL, _shipped("SKILL.md")),
        ]

    def _codex(self) -> list[Change]:
        folder = _folder("CODEX_HOME", "~/.codex")
        hooks = {"Stop": [self._hook("stop")], "UserPromptSubmit": [self._hook("prompt")]}
        server = self._server(
            "mcp_servers",
            env_vars=["TAILROOM_HOME", "BIRDCHAT_AGENT", "ENVOAK_AGENT_LABEL"],
            startup_timeout_sec=_HOOK_SECONDS,
            tool_timeout_sec=_TOOL_SECONDS,
        )
        return [
            _edit(folder / "hooks.json", self._hooks(hooks)),
            _edit(folder / "config.toml", server),
            self._file(folder / _SKILL, _shipped("SKILL.md")),
        ]

    def _pi(self) -> list[Change]:
        folder = _folder("PI_CODING_AGENT_DIR", "~/.pi/agent")
        extension = _shipped("pi.ts").replace('= "tailroom"', f"= {json.dumps(self._program)}")
        return [
            self._file(folder / "extensions/tailroom.ts", extension),
            self._file(folder / _SKILL, _shipped("SKILL.md")),
        ]

    def _gemini(self) -> list[Change]:
        folder = _folder("GEMINI_CLI_HOME", "~") / ".gemini"
        limit = 1000 * _HOOK_SECONDS
        hooks = {
            "AfterAgent": [self._hook("stop", limit)],
            "BeforeAgent": [self._hook("prompt", limit)],
        }
        return [
            _edit(folder / "settings.json", self._hooks(hooks), self._server()),
            self._file(folder / _SKILL, _shipped("SKILL.md")),
        ]

    def _hook(self, event: str, timeout: int = _HOOK_SECONDS) -> dict[str, Any]:
        command = shlex.join([self._program, "hook", event, "--runtime", self._runtime])
        return {"type": "command", "command": command, "timeout": timeout}

    def _hooks(self, hooks: dict[str, list[dict[str, Any]]]) -> Callable[[Settings], None]:
        return lambda settings: set_hooks(settings, {} if self._remove else hooks)

    def _server(self, table: str = "mcpServers", **more: Any) -> Callable[[Settings], None]:
        server = {"command": self._program, "args": ["mcp", "--runtime", self._runtime], **more}
        return lambda settings: set_server(settings, table, {} if self._remove else server)

    def _file(self, path: Path, text: str) -> Change:
        return Change(path, _read(path), None if self._remove else text)


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _shipped(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")


def _read(path: Path) -> str | None:
    return path.read_bytes().decode() if path.exists() else None


def _edit(path: Path, *edits: Callable[[Settings], None]) -> Change:
    is_toml = path.suffix == ".toml"
    try:
        before = _read(path)
        text = (before or "").removeprefix("\ufeff")
        settings = tomlkit.parse(text) if is_toml else json.loads(text.strip() or "{}")
        untouched = repr(settings)
        for edit in edits:
            edit(settings)
    except (ValueError, TypeError, AttributeError) as error:
        raise TailroomError(
            f"{path} is not settings that can be edited safely ({error}); mend it and run this "
            "again. Nothing was changed",
            "bad_settings",
        ) from None
    if repr(settings) == untouched:
        return Change(path, before, before)
    after = (
        tomlkit.dumps(settings)
        if is_toml
        else json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    )
    return Change(path, before, after)

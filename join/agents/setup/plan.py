"""The changes to a runtime's files, all worked out before any is written."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import tomlkit

from tailroom.errors import TailroomError
from tailroom.join.agents.setup import jsonc
from tailroom.join.agents.setup.settings import Settings, set_hooks, set_server
from tailroom.mqtt.broker_url import PASSWORD_VARIABLE
from tailroom.platform import quoting
from tailroom.platform.environment import NAME_GATE
from tailroom.state import home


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


class SetupPlan:
    """`program` is the path of the `tailroom` command. With `remove`, each step is undone."""

    SHELL = quoting.SCRIPT_SHELL
    HOOK_SECONDS = 30
    # Above the longest `wait`.
    TOOL_SECONDS = 600
    # What the MCP server reads, or the background process that it may start.
    VARIABLES = (
        *("TAILROOM_HOME", "TAILROOM_DIR", "TREEBIRD_COLLAB_DIR", NAME_GATE),
        *("BIRDCHAT_AGENT", "ENVOAK_AGENT_LABEL", "SSL_CERT_FILE", "SSL_CERT_DIR"),
        *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
        *("https_proxy", "http_proxy", "all_proxy", "no_proxy"),
    )
    SECRETS = (PASSWORD_VARIABLE,)

    def __init__(self, runtime: str, program: str, remove: bool) -> None:
        self._runtime, self._program, self._remove = runtime, program, remove
        self._files: dict[Path, Change] = {}
        # The hooks that must succeed even if tailroom is gone, or a runtime may refuse the tool.
        self.unfailing = ["tool", "edit"]

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._files.values() if change.before != change.after]

    def folder(self, variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or default).expanduser()

    def command(self, event: str) -> str:
        command = quoting.join([self._program, "hook", event, "--runtime", self._runtime])
        return command + quoting.OR_SUCCEED if event in self.unfailing else command

    def matcher(self, tools: tuple[str, ...]) -> str:
        return f"^({'|'.join(tools)})$"

    def hook(self, event: str, timeout: int = HOOK_SECONDS, **more: object) -> Settings:
        return {"type": "command", "command": self.command(event), "timeout": timeout, **more}

    def group(self, *hooks: Settings, tools: tuple[str, ...] = ()) -> Settings:
        """An event's entry for `hooks`. With `tools`, they run only for those."""
        return {**({"matcher": self.matcher(tools)} if tools else {}), "hooks": list(hooks)}

    def hooks(self, path: Path, by_event: dict[str, Settings]) -> None:
        """Puts them among the user's own, in the layout that Claude Code and others share."""
        self._edit(path, lambda settings: set_hooks(settings, {} if self._remove else by_event))

    def server(self, path: Path, table: str = "mcpServers", **more: object) -> None:
        entry = {"command": self._program, "args": ["mcp", "--runtime", self._runtime], **more}
        self._edit(
            path, lambda settings: set_server(settings, table, {} if self._remove else entry)
        )

    def skill(self, folder: Path) -> None:
        self._own_file(folder / "skills/tailroom-moderated/SKILL.md", _shipped("setup/SKILL.md"))

    def plugin(self, path: Path, source: str, edit_tools: tuple[str, ...]) -> None:
        text = _shipped(f"runtimes/{source}")
        program = f"TAILROOM = {json.dumps(self._program)}"
        text = text.replace("EDIT_TOOLS = []", f"EDIT_TOOLS = {json.dumps(edit_tools)}")
        self._own_file(path, text.replace('TAILROOM = "tailroom"', program))

    def json_file(self, path: Path, value: object) -> None:
        self._own_file(path, json.dumps(value, indent=2) + "\n")

    def _own_file(self, path: Path, text: str) -> None:
        self._change(path).after = None if self._remove else text

    def _change(self, path: Path) -> Change:
        if path not in self._files:
            text = path.read_bytes().decode() if path.exists() else None
            self._files[path] = Change(path, text, text)
        return self._files[path]

    def _edit(self, path: Path, edit: Callable[[Settings], None]) -> None:
        is_toml = path.suffix == ".toml"
        try:
            change = self._change(path)
            text = (change.after or "").removeprefix("\ufeff")
            text = text if is_toml or text.strip() else "{}\n"
            settings = tomlkit.parse(text) if is_toml else jsonc.loads(text)
            untouched = repr(settings)
            edit(settings)
            if repr(settings) != untouched:
                change.after = tomlkit.dumps(settings) if is_toml else jsonc.updated(text, settings)
        except (ValueError, TypeError, AttributeError) as error:
            raise TailroomError(
                f"{path} is not settings that can be edited safely ({error}); mend it and run this "
                "again. Nothing was changed",
                "bad_settings",
            ) from None


def _shipped(name: str) -> str:
    return (resources.files("tailroom.join.agents") / name).read_text("utf-8")

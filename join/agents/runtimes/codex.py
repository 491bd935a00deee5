"""Codex CLI."""

from __future__ import annotations

from tailroom.join.agents.runtimes import base


class Codex(base.Runtime):
    name = "codex"
    after_setup = "trust its hooks in /hooks"
    shell_variable = "CODEX_THREAD_ID"
    idle_route = "codex queue"
    edit_tools = ("apply_patch",)

    def set_up(self, plan: base.SetupPlan) -> None:
        folder = plan.folder("CODEX_HOME", "~/.codex")
        hooks = {
            "Stop": plan.group(plan.hook("stop")),
            "UserPromptSubmit": plan.group(plan.hook("prompt")),
            "PostToolUse": plan.group(plan.hook("tool")),
            "PreToolUse": plan.group(plan.hook("edit"), tools=self.edit_tools),
        }
        plan.hooks(folder / "hooks.json", hooks)
        plan.server(
            folder / "config.toml",
            "mcp_servers",
            # Its servers inherit hardly any variable that is not named here.
            env_vars=[*plan.VARIABLES, *plan.SECRETS],
            startup_timeout_sec=plan.HOOK_SECONDS,
            tool_timeout_sec=plan.TOOL_SECONDS,
        )
        plan.skill(folder)

    def recognizes(self, event: base.Json) -> bool:
        return "turn_id" in event

    def caller_id(self, meta: base.Json, arguments: base.Json) -> str:
        turn = meta.get("x-codex-turn-metadata")
        in_turn = turn.get("thread_id") if isinstance(turn, dict) else None
        return str(meta.get("threadId") or in_turn or "")

    def nudge_command(self, session_id: str, text: str) -> list[str]:
        return ["codex", "queue", f"--thread={session_id}", "--message", text]


runtime = Codex()

"""GitHub Copilot CLI."""

from __future__ import annotations

from tailroom.join.agents.runtimes import base

_EVENTS = {
    "agentStop": "stop",
    "userPromptSubmitted": "prompt",
    "postToolUse": "tool",
    "preToolUse": "edit",
}


class Copilot(base.Runtime):
    name = "copilot"
    shell_variable = server_variable = "COPILOT_AGENT_SESSION_ID"
    edit_tools = ("apply_patch", "create", "edit", "str_replace_editor")

    def set_up(self, plan: base.SetupPlan) -> None:
        folder, shell = plan.folder("COPILOT_HOME", "~/.copilot"), plan.SHELL
        hooks = {
            theirs: [
                {"type": "command", shell: plan.command(ours), "timeoutSec": plan.HOOK_SECONDS}
            ]
            for theirs, ours in _EVENTS.items()
        }
        hooks["preToolUse"][0]["matcher"] = plan.matcher(self.edit_tools)
        plan.json_file(folder / "hooks/tailroom.json", {"version": 1, "hooks": hooks})
        plan.server(
            folder / "mcp-config.json", type="local", tools=["*"], timeout=1000 * plan.TOOL_SECONDS
        )
        plan.skill(folder)

    def recognizes(self, event: base.Json) -> bool:
        return "sessionId" in event

    def session_id(self, event: base.Json) -> str:
        return str(event.get("sessionId") or "")

    def subagent_id(self, event: base.Json) -> str:
        return str(event.get("agentId") or "") if event.get("parentAgentId") else ""

    def parent_id(self, event: base.Json) -> str:
        # `parentAgentId` may be another subagent.
        return ""

    def tool_call(self, event: base.Json) -> tuple[str, object]:
        return str(event.get("toolName") or ""), event.get("toolArgs")

    def may_continue(self, continued: int) -> bool:
        return continued < 8

    def context_answer(self, event: base.Json, text: str) -> base.Json:
        return {"additionalContext": text}

    def refusal(self, text: str) -> base.Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": text}


runtime = Copilot()

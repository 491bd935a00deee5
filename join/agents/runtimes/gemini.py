"""Gemini CLI."""

from __future__ import annotations

from tailroom.join.agents.runtimes import base

_EVENTS = ("AfterAgent", "BeforeAgent", "AfterTool", "BeforeTool")


class Gemini(base.Runtime):
    name = "gemini"
    shell_variable = "GEMINI_CLI"
    shell_has_session_id = False
    shell_time_limit = 300
    edit_tools = ("replace", "write_file")
    subagent_tool = "invoke_agent"

    def set_up(self, plan: base.SetupPlan) -> None:
        folder = plan.folder("GEMINI_CLI_HOME", "~") / ".gemini"
        milliseconds = 1000 * plan.HOOK_SECONDS
        # Gemini refuses the user's prompt if one of these hooks cannot start.
        plan.unfailing += ["prompt", "stop"]
        hooks = {
            "AfterAgent": plan.group(plan.hook("stop", milliseconds)),
            "BeforeAgent": plan.group(plan.hook("prompt", milliseconds)),
            "AfterTool": plan.group(plan.hook("tool", milliseconds)),
            "BeforeTool": plan.group(
                plan.hook("edit", milliseconds), tools=(*self.edit_tools, self.subagent_tool)
            ),
        }
        plan.hooks(folder / "settings.json", hooks)
        # It keeps a secret from a server unless the server's entry refers to it.
        env = {name: f"${{{name}:-}}" for name in plan.SECRETS}
        plan.server(folder / "settings.json", env=env)
        plan.skill(folder)

    def recognizes(self, event: base.Json) -> bool:
        return event.get("hook_event_name") in _EVENTS

    def refusal(self, text: str) -> base.Json:
        return {"decision": "deny", "reason": text}


runtime = Gemini()

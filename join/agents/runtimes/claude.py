"""Claude Code."""

from __future__ import annotations

import os

from tailroom.join.agents.runtimes import base


class Claude(base.Runtime):
    name = "claude"
    shell_variable = server_variable = "CLAUDE_CODE_SESSION_ID"
    idle_route = "asyncRewake"
    runs_idle_hook = True
    edit_tools = ("Edit", "MultiEdit", "NotebookEdit", "Write")

    def set_up(self, plan: base.SetupPlan) -> None:
        folder = plan.folder("CLAUDE_CONFIG_DIR", "~/.claude")
        idle = plan.hook("idle", timeout=7 * 86400, asyncRewake=True)
        hooks = {
            "Stop": plan.group(plan.hook("stop"), idle),
            "UserPromptSubmit": plan.group(plan.hook("prompt")),
            # Once for calls that run side by side, and after one that failed too.
            "PostToolBatch": plan.group(plan.hook("tool")),
            "PreToolUse": plan.group(plan.hook("edit"), tools=self.edit_tools),
        }
        plan.hooks(folder / "settings.json", hooks)
        plan.server(plan.folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json", type="stdio")
        plan.skill(folder)

    def recognizes(self, event: base.Json) -> bool:
        return bool(self.exported_pid())

    def exported_pid(self) -> str:
        return os.environ.get("CLAUDE_PID", "")

    def is_one_shot(self, event: base.Json) -> bool:
        # `claude -p` waits for even an asyncRewake hook, so none may block there.
        return (
            os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-")
            or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
        )

    def may_continue(self, continued: int) -> bool:
        limit = os.environ.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "")
        return not 0 < (int(limit) if limit.isdecimal() else 8) <= continued

    def stop_answer(self, text: str) -> base.Json:
        # It shows the usual form to the user as a hook error.
        return self.context_answer({"hook_event_name": "Stop"}, text)


runtime = Claude()

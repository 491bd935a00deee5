"""OpenCode. It has no command hooks, so opencode.js runs ours, and makes up their input."""

from __future__ import annotations

from tailroom.join.agents.runtimes import base


class OpenCode(base.Runtime):
    name = "opencode"
    shell_variable = "TAILROOM_OPENCODE_SESSION"
    shell_time_limit = 120
    idle_route = "plugin"
    runs_idle_hook = True
    edit_tools = ("apply_patch", "edit", "multiedit", "write")

    def set_up(self, plan: base.SetupPlan) -> None:
        folder = plan.folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
        plan.plugin(folder / "plugins/tailroom.js", "opencode.js", self.edit_tools)
        plan.skill(folder)

    def caller_id(self, meta: base.Json, arguments: base.Json) -> str:
        return str(arguments.get("_opencode_session") or "")

    def is_one_shot(self, event: base.Json) -> bool:
        return bool(event.get("one_shot"))

    def may_continue(self, continued: int) -> bool:
        # A plugin hears of a turn's end only afterwards, when OpenCode may be exiting. The idle
        # hook follows at once, and leaves the mention unread until it is in a prompt.
        return False


runtime = OpenCode()

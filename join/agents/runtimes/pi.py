"""pi. It has no command hooks, so pi.ts runs ours, and makes up their input."""

from __future__ import annotations

from tailroom.join.agents.runtimes import base


class Pi(base.Runtime):
    name = "pi"
    shell_variable = "PI_SESSION_ID"
    idle_route = "follow-up"
    runs_idle_hook = True
    edit_tools = ("edit", "write")

    def set_up(self, plan: base.SetupPlan) -> None:
        folder = plan.folder("PI_CODING_AGENT_DIR", "~/.pi/agent")
        plan.plugin(folder / "extensions/tailroom.ts", "pi.ts", self.edit_tools)
        plan.skill(folder)


runtime = Pi()

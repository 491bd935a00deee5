"""What tailroom must know of an agent runtime. The defaults suit one that it has no file for.

Every hook imports this file and its runtime's, so they import nothing more.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from tailroom.join.agents.setup.plan import SetupPlan as SetupPlan

    # JSON in a shape that the runtime chose.
    Json = Mapping[str, Any]

# Each is a module here, with an instance named `runtime`.
RUNTIMES = ("claude", "codex", "copilot", "gemini", "opencode", "pi")


class Runtime:
    name = "agent"
    # What the user must do after `setup`, besides restarting it.
    after_setup = ""
    # A variable that its shell commands see.
    shell_variable = ""
    # Whether that variable's value is the session's id.
    shell_has_session_id = True
    # The seconds after which its shell kills a silent command, if it does.
    shell_time_limit: int | None = None
    # The variable in which its MCP servers get the session's id.
    server_variable = ""
    # How it is woken between turns, as `who` shows it. With none, the nudge is typed at it.
    idle_route = ""
    # Whether it runs `hook idle` itself. If not, `hook stop` leaves a process that nudges it.
    runs_idle_hook = False
    # The tools that change files.
    edit_tools: tuple[str, ...] = ()
    # The tool that runs a subagent, if nothing else tells a subagent's tool calls from its own.
    subagent_tool = ""

    def set_up(self, plan: SetupPlan) -> None:
        """Adds the settings that it needs to `plan`."""

    def recognizes(self, event: Json) -> bool:
        """Whether a hook's input is from this runtime, for hooks that have no --runtime."""
        return False

    def session_id(self, event: Json) -> str:
        return str(event.get("session_id") or "")

    def subagent_id(self, event: Json) -> str:
        return str(event.get("agent_id") or "")

    def parent_id(self, event: Json) -> str:
        """The session that a subagent works for. Nothing stands for its process's latest."""
        return self.session_id(event)

    def tool_call(self, event: Json) -> tuple[str, object]:
        """The tool's name and its arguments."""
        return str(event.get("tool_name") or ""), event.get("tool_input")

    def caller_id(self, meta: Json, arguments: Json) -> str:
        """The session behind an MCP call, where several share one server."""
        return ""

    def exported_pid(self) -> str:
        """Its process id, where it puts that in the environment."""
        return ""

    def is_one_shot(self, event: Json) -> bool:
        """Whether it exits when the turn ends, so that no idle wake can reach it."""
        return False

    def may_continue(self, continued: int) -> bool:
        """Whether it takes one more turn from `hook stop`, after that many in a row."""
        return True

    def stop_answer(self, text: str) -> Json:
        return {"decision": "block", "reason": text}

    def context_answer(self, event: Json, text: str) -> Json:
        """Adds `text` to a prompt, or to the result of a tool."""
        name = str(event.get("hook_event_name", "UserPromptSubmit"))
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def refusal(self, text: str) -> Json:
        """Stops a tool call, and tells the model why."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": text}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def nudge_command(self, session_id: str, text: str) -> list[str]:
        """A command that makes `text` the session's next prompt, if there is one."""
        return []


def named(name: str) -> Runtime:
    found: Runtime = __import__(f"{__package__}.{name}", fromlist=["runtime"]).runtime
    return found


def every() -> list[Runtime]:
    return [named(name) for name in RUNTIMES]

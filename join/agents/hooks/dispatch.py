"""Running the hook for one event."""

from __future__ import annotations

from tailroom.errors import explain
from tailroom.join.agents.hooks.hooks import Hook
from tailroom.platform import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.join.agents.runtimes.base import Json

# An interrupted turn fires no hook, so `idle` takes a turn for over after this many seconds. The
# runtimes that run it queue a wake that comes during a turn.
_TURN_LASTS = 5.0


def run(
    event: str,
    sent: Json,
    options: dict[str, str],
    problems: list[str],
    answer: Callable[[Json], None],
    push: Callable[[str], None],
) -> None:
    """`idle` calls `push`, and the others `answer`. Adds to `problems`."""
    hook = Hook(sent, options)
    hook.problems = problems
    try:
        if event not in ("tool", "edit"):
            hook.record_run()
    except OSError as error:
        problems.append(explain(error))
    if event == "idle":
        from tailroom.join.agents.hooks.idle import IdleWaiter

        IdleWaiter(hook, processes.runtime_pid(), _TURN_LASTS).wait(push)
    elif event == "edit":
        from tailroom.join.agents.hooks import edits

        edits.check(hook, answer)
    elif event == "tool":
        from tailroom.join.agents.hooks import during_turn

        during_turn.deliver(hook, answer)
    else:
        (hook.stop if event == "stop" else hook.prompt)(answer)

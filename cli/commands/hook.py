"""`hook`. It runs on every agent turn, and to a runtime an exit code of 2 means "go on"."""

from __future__ import annotations

import json
import os
import sys

from tailroom.chat.printable import printable, to_json
from tailroom.cli import flags
from tailroom.errors import TailroomError, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from tailroom.join.agents.runtimes.base import Json

EVENTS = {
    "stop": "the turn has ended: feed waiting mentions back as the next one",
    "prompt": "a turn begins: add waiting mentions to it",
    "tool": "a tool call has ended: add waiting mentions to its result",
    "edit": "a file is about to be edited: stop that if another has claimed it",
    "idle": "block until a mention comes, then print it on stderr and exit 2",
}
FLAGS = {"room": ("ROOM", ""), "as": ("NAME", ""), "runtime": ("RUNTIME", "")}
_HELP = """\
usage: tailroom hook EVENT [{}]

What an agent runtime's hooks run, with the runtime's JSON on stdin. `tailroom setup` adds them.

{}

Without --room and --as, the rooms and the name are those that the session joined."""


def hook(argv: list[str]) -> NoReturn:
    problems: list[str] = []
    answers: list[Json] = []

    def answer(reply: Json) -> None:
        answers.append(reply)
        sys.stdout.buffer.write(to_json(reply).encode(errors="replace") + b"\n")
        sys.stdout.buffer.flush()

    try:
        _run(argv, problems, answer)
    except BaseException as error:  # noqa: BLE001 - no failure here may hold up a turn or an edit.
        problems.append(explain(error))
    try:
        if problems:
            diagnostic = f"tailroom hook: {printable('; '.join(problems))}"
            print(diagnostic, file=sys.stderr, flush=True)
            # The runtimes do not show the stderr of a hook that succeeds.
            if "--runtime" in argv and not answers:
                answer({"systemMessage": diagnostic})
    finally:
        os._exit(0)


def _run(argv: list[str], problems: list[str], answer: Callable[[Json], None]) -> None:
    options, words = flags.split("tailroom hook", argv, FLAGS)
    if "help" in options:
        events = "\n".join(f"  {event:<8}{does}" for event, does in EVENTS.items())
        print(_HELP.format("] [".join(flags.spelled(FLAGS)), events), flush=True)
        return
    from tailroom.join.agents.hooks import dispatch
    from tailroom.join.agents.runtimes.base import RUNTIMES

    if (event := " ".join(words).lower()) not in EVENTS:
        raise _usage(f"give one event: {', '.join(EVENTS)}")
    if empty := [flag for flag in options if not options[flag]]:
        raise _usage(f"--{empty[0]} needs a value")
    if options.get("runtime", RUNTIMES[0]) not in RUNTIMES:
        raise _usage(f"--runtime is one of {', '.join(RUNTIMES)}")
    dispatch.run(event, _read_event(), options, problems, answer, _push)


def _read_event() -> Json:
    sent = b"" if not sys.stdin or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        event = json.loads(sent) if sent.strip() else {}
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise _usage("stdin is not the JSON object that a runtime sends")
    return event


def _push(text: str) -> None:
    sys.stderr.buffer.write(text.encode(errors="replace") + b"\n")
    sys.stderr.buffer.flush()
    os._exit(2)


def _usage(problem: str) -> TailroomError:
    return flags.mistake("tailroom hook", problem)

"""The `corrwait` command. It runs on every agent turn, so it imports as little as it can."""

from __future__ import annotations

import os
import sys

from tailroom.chat.messages import Message
from tailroom.chat.passages import BUDGET
from tailroom.chat.printable import printable, to_json
from tailroom.cli import flags
from tailroom.errors import TailroomError, explain
from tailroom.join.api import opening
from tailroom.join.api.room import Room, Wanted
from tailroom.join.inbox.batch import Batch
from tailroom.join.inbox.wait import Outcome
from tailroom.platform import processes

FLAGS = {
    "as": ("NAME", "who you are (default: BIRDCHAT_AGENT, ENVOAK_AGENT_LABEL, or your seat)"),
    "timeout": ("540", "seconds to wait"),
    "end-word": ("/end", "a message that is just this ends the room"),
    "on-mention": ("", "wake only for @NAME, @all, a round or a human comment"),
    "catchup": ("", "do not wait: print what is there"),
    "peek": ("", "leave the cursor where it is"),
    "skip": ("", "move the cursor to the end"),
    "write": ("TEXT", "post a message"),
    "ack": ("REF", 'post "✓ ack REF"'),
    "lines": ("", "give wakeLines in place of newContent"),
    "raw": ("", "give both"),
    "messages": ("", "give messages, each with its id and author, in place of newContent"),
    # The output is JSON anyway, so the help leaves this out.
    "json": ("", ""),
}
_HELP = """\
usage: corrwait FILE [--as NAME] [options]

Waits until someone else writes in a chat, then prints one line of JSON.

{}

Exit codes: 0 WAKE, CATCHUP, WROTE or ACKED; 1 END; 2 TIMEOUT; 3 REVOKED; 4 ERROR."""
# The characters that `--messages` prints around each text.
_PER_MESSAGE = 70
_ORPHAN = "the shell that started this corrwait has exited, so the cursor has not moved"
EXIT_CODES = {"END": 1, "TIMEOUT": 2, "REVOKED": 3, "ERROR": 4}


class _Run:
    room: Room

    def __init__(self) -> None:
        self.agent: str | None = None
        self.options: dict[str, str] = {}
        self.code = 4
        self._parent = processes.parent_pid()
        self._is_orphan = False

    def _is_heard(self) -> bool:
        self._is_orphan = processes.is_orphan(self._parent)
        return not self._is_orphan

    def say(self, reason: str, **fields: object) -> None:
        line = to_json({"reason": reason, "agent": self.agent, **fields}) + "\n"
        sys.stdout.buffer.write(line.encode("utf-8", "replace"))
        sys.stdout.buffer.flush()
        self.code = EXIT_CODES.get(reason, 0)

    def run(self, argv: list[str]) -> None:
        options, files = flags.split("corrwait", argv, FLAGS)
        self.options = options
        if "help" in options:
            rows = [f"  {flag:<17}{about}" for flag, about in flags.spelled(FLAGS).items() if about]
            print(_HELP.format("\n".join(rows)), flush=True)
            self.code = 0
            return
        self.agent = options.get("as")
        timeout = self._check(files)
        self._given_room = files[0]
        self.room = opening.existing(files[0], self.agent)
        try:
            self.agent = self.room.name
            self._act(timeout)
        except TailroomError as error:
            if error.code != "revoked":
                raise
            self._revoked()

    def _act(self, timeout: float) -> None:
        options, room = self.options, self.room
        if "write" in options or "ack" in options:
            text = options["write"] if "write" in options else f"✓ ack {options['ack']}"
            receipt = room.say(text)
            told = {key: value for key, value in vars(receipt).items() if value}
            self.say("WROTE" if "write" in options else "ACKED", **told)
        elif "skip" in options:
            room.skip()
            self.say("CATCHUP", woke=False, **self._content(Batch()))
        else:
            is_twice = "raw" in options or {"lines", "messages"} <= options.keys()
            wanted = Wanted(
                "on-mention" in options,
                options.get("end-word", "/end"),
                BUDGET // 2 if is_twice else BUDGET,
                _PER_MESSAGE if "messages" in options else 0,
                self._is_heard,
            )
            room.deliver(wanted, timeout, self._report, "peek" in options)

    def _revoked(self) -> None:
        mistake = self.room.wrong_seat()
        self.say("REVOKED", **({"warnings": [mistake]} if mistake else {}))

    def _check(self, files: list[str]) -> float:
        """Returns the timeout."""
        options = self.options
        if len(files) != 1:
            raise _usage("give one chat file")
        if len(chosen := options.keys() & {"write", "ack", "skip", "catchup"}) > 1:
            raise _usage(f"--{' and --'.join(sorted(chosen))} do not go together")
        for flag in ("end-word", "ack"):
            if flag in options and not options[flag].strip():
                raise _usage(f"--{flag} is empty")
        try:
            timeout = float(options.get("timeout", 540))
        except ValueError:
            timeout = -1
        if not timeout >= 0:
            raise _usage("--timeout takes a number of seconds")
        return 0 if "catchup" in options else timeout

    def _report(self, outcome: Outcome) -> None:
        options, batch, reason = self.options, outcome.batch, outcome.reason
        if reason == "REVOKED":
            self._revoked()
            return
        fields: dict[str, object] = {}
        if "catchup" in options and reason in ("WAKE", "TIMEOUT"):
            reason, fields["woke"] = "CATCHUP", reason == "WAKE"
        if reason != "TIMEOUT":
            fields |= self._content(batch)
            fields |= {"catchup": outcome.at_once, "priority": batch.priority}
        extras: dict[str, object] = {"more": batch.count_more(), "earlier": batch.earlier}
        extras |= {"ahead": batch.is_early}
        astray = self.room.silence_warnings() if outcome.reason == "TIMEOUT" else []
        extras |= {"link": self.room.link, "warnings": astray + [_ORPHAN] * self._is_orphan}
        self.say(reason, **fields, **{key: value for key, value in extras.items() if value})

    def _content(self, batch: Batch) -> dict[str, object]:
        options = self.options
        lines = {"wakeLines": batch.wake_lines} if options.keys() & {"raw", "lines"} else {}
        if "messages" in options:
            return {"messages": self._listed(batch), **lines}
        files = self._files(self.room.woken_with(batch)) if batch.may_attach else {}
        if lines and "raw" not in options:
            return lines | files
        # treebird-chat's instructions send an agent to wakeLines. The lines twice would cost more.
        pointer = {"wakeLines": ["see newContent"]} if batch.wake_lines else {}
        return {"newContent": batch.content, **(lines or pointer), **files}

    def _listed(self, batch: Batch) -> list[dict[str, object]]:
        return [
            {"id": each.id, "author": each.author, "text": each.text, "files": []}
            | (self._files([each]) if each.attachments else {})
            | each.marks
            | ({"preview": True} if each in batch.previews else {})
            for each in self.room.woken_with(batch)
        ]

    def _files(self, found: list[Message]) -> dict[str, object]:
        from tailroom.join.attachments import wakes

        return wakes.fields(found, self.room.file or self._given_room)


def _usage(problem: str) -> TailroomError:
    return flags.mistake("corrwait", problem)


def main() -> None:
    run = _Run()
    try:
        run.run(sys.argv[1:])
    except BaseException as error:  # noqa: BLE001 - 1 and 2 mean END and TIMEOUT, so no crash may exit with them.
        delivered = run.code
        try:
            print(f"corrwait: {printable(explain(error))}", file=sys.stderr, flush=True)
            if delivered == 4:
                run.say("ERROR", error=explain(error)[:2000])
        finally:
            os._exit(delivered)
    os._exit(run.code)

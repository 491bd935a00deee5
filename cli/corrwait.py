"""The `corrwait` command. It runs on every agent turn, so it imports as little as it can."""

from __future__ import annotations

import os
import sys

from tailroom.chat.printable import printable, to_json
from tailroom.cli import flags
from tailroom.errors import TailroomError, explain
from tailroom.join.inbox import wait
from tailroom.join.inbox.batch import Batch, Interest
from tailroom.join.inbox.inbox import BUDGET, Inbox
from tailroom.state import room_record
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

USAGE = """\
usage: corrwait FILE [--as NAME] [options]

Waits until someone else writes in a chat, then prints one line of JSON.

  --as NAME        who you are (default: BIRDCHAT_AGENT, ENVOAK_AGENT_LABEL, or your seat)
  --timeout 540    seconds to wait
  --end-word /end  a message that is just this ends the room
  --on-mention     wake only for @NAME, @all, a round or a human comment
  --catchup        do not wait: print what is there
  --peek           leave the cursor where it is
  --skip           move the cursor to the end
  --write TEXT     post a message
  --ack REF        post "✓ ack REF"
  --lines          give wakeLines in place of newContent
  --raw            give both
  --messages       give messages, each with its id and author, in place of newContent

Exit codes: 0 WAKE, CATCHUP, WROTE or ACKED; 1 END; 2 TIMEOUT; 3 REVOKED; 4 ERROR."""

_VALUED = ("as", "timeout", "end-word", "write", "ack")
_FLAGS = ("on-mention", "catchup", "peek", "skip", "lines", "raw", "messages", "json", "help")
# The characters that `--messages` prints around each text.
_PER_MESSAGE = 70
_EXIT_CODES = {"END": 1, "TIMEOUT": 2, "REVOKED": 3, "ERROR": 4}


class _Run:
    def __init__(self) -> None:
        self.agent: str | None = None
        self.options: dict[str, str] = {}
        self.code = 4

    def say(self, reason: str, **fields: Any) -> None:
        line = to_json({"reason": reason, "agent": self.agent, **fields}) + "\n"
        sys.stdout.buffer.write(line.encode("utf-8", "replace"))
        sys.stdout.buffer.flush()
        self.code = _EXIT_CODES.get(reason, 0)

    def run(self, argv: list[str]) -> None:
        options, files = flags.split("corrwait", argv, _VALUED, _FLAGS)
        self.options = options
        if "help" in options:
            print(USAGE, flush=True)
            self.code = 0
            return
        self.agent = options.get("as")
        timeout = self._check(files)
        permissions = Permissions(room_record.resolve(files[0]))
        name = self.agent = permissions.name(self.agent)
        interest = Interest(name, "on-mention" in options, options.get("end-word", "/end"))
        is_twice = "raw" in options or {"lines", "messages"} <= options.keys()
        overhead = _PER_MESSAGE if "messages" in options else 0
        inbox = Inbox(permissions.chat, interest, BUDGET // 2 if is_twice else BUDGET, overhead)
        if not permissions.admits(name):
            mistake = permissions.wrong_seat(name)
            self.say("REVOKED", **({"warnings": [mistake]} if mistake else {}))
        elif "write" in options or "ack" in options:
            from tailroom.join.room.posting import post

            text = options["write"] if "write" in options else f"✓ ack {options['ack']}"
            warnings = post(permissions, name, text)
            self.say(
                "WROTE" if "write" in options else "ACKED",
                **({"warnings": warnings} if warnings else {}),
            )
        elif "skip" in options:
            inbox.skip()
            self.say("CATCHUP", woke=False, **self._content(Batch(), permissions.chat))
        else:
            wait.wait(inbox, timeout, self._report, "peek" in options)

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

    def _report(self, outcome: wait.Outcome) -> None:
        options, batch, reason = self.options, outcome.batch, outcome.reason
        fields: dict[str, Any] = {}
        if "catchup" in options and reason in ("WAKE", "TIMEOUT"):
            reason, fields["woke"] = "CATCHUP", reason == "WAKE"
        if reason not in ("TIMEOUT", "REVOKED"):
            fields |= self._content(batch, outcome.permissions.chat)
            fields |= {"catchup": outcome.at_once, "priority": batch.priority}
        extras = {
            "more": batch.count_more(),
            "earlier": batch.earlier,
            "link": outcome.permissions.link,
        }
        self.say(reason, **fields, **{key: value for key, value in extras.items() if value})

    def _content(self, batch: Batch, chat: str) -> dict[str, Any]:
        options = self.options
        lines = {"wakeLines": batch.wake_lines} if options.keys() & {"raw", "lines"} else {}
        if "messages" in options:
            return {"messages": _listed(batch, chat), **lines}
        return lines if lines and "raw" not in options else {"newContent": batch.content, **lines}


def _listed(batch: Batch, chat: str) -> list[dict[str, object]]:
    from tailroom.join.room import message_ids

    found = batch.messages()
    ids = message_ids.at_offsets(chat, [each.lines[0].message for each in found]) if found else []
    return [
        {"id": number, "author": each.author, "text": each.text, "files": []}
        | ({"edited": True} if each.edited else {})
        for number, each in zip(ids, found, strict=True)
    ]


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

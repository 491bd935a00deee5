"""Answering one name's mentions. A mention is used up only once its answer is in the file."""

import os
import re
import sys
import time

from tailroom import names
from tailroom.chat import grammar, messages
from tailroom.chat.interest import Interest
from tailroom.chat.printable import printable
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.files.chatfile import ChatFile
from tailroom.join.agents.hooks.loop_guard import Streak
from tailroom.join.agents.local_model.endpoint import MAX_TOKENS, Endpoint, ServerError
from tailroom.join.agents.local_model.spawn import DEFAULT_URL
from tailroom.join.inbox import wait
from tailroom.join.inbox.batch import Batch
from tailroom.join.inbox.inbox import Inbox
from tailroom.join.presence import local
from tailroom.join.presence.listening import Listening
from tailroom.join.room.posting import post
from tailroom.platform import locks
from tailroom.state.permissions import Permissions

CONTEXT_LINES = 30
TIME_LIMIT = 1200.0
_MAX_PROMPT = 24_000
_MAX_REPLY = 100_000
_RETRY_AT_MOST = 30.0
_PAUSED_CHECK = 0.5
_NO_ANSWER = "(no answer yet:"
_SYSTEM = (
    "You are {name}, one member of a group chat of people and software agents. You are shown its "
    "latest lines. Answer what was addressed to you, briefly. Write only the text of your own "
    "message, with no time or name before it. Never write as another member."
)


class _RetryLater(Exception):
    """Keeps the cursor where it is, for another try after some seconds."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def endpoint_for(
    url: str | None, model: str | None, time_limit: float = TIME_LIMIT, max_tokens: int = MAX_TOKENS
) -> Endpoint:
    return Endpoint(
        url or os.environ.get("LM_STUDIO_URL") or DEFAULT_URL,
        model or os.environ.get("GEMMA_MODEL", ""),
        os.environ.get("TAILROOM_LLM_KEY", ""),
        time_limit,
        max_tokens,
    )


class Answerer:
    def __init__(
        self, chat: str, name: str, endpoint: Endpoint, context: int = CONTEXT_LINES
    ) -> None:
        Permissions(chat).check_may_post(name)
        self._chat, self._name, self._endpoint, self._context = chat, name, endpoint, context
        self._interest = Interest(name, on_mention=True)
        self._inbox = Inbox(chat, self._interest)
        self._inbox.begin()
        try:
            self._lock = locks.Lock(local.path(chat, name, "llm"), wait=False)
        except BlockingIOError:
            raise TailroomError(
                f"another `tailroom llm` already answers as {name} here; stop it, or use --as",
                "already_running",
            ) from None
        self._failures = 0
        self._prompt_limit = _MAX_PROMPT
        self._stop = ""

    def run(self) -> str:
        """Returns END or REVOKED."""
        local.note(self._chat, self._name, runtime="llm", wake="tailroom llm", problem="")
        with self._lock, Listening(self._chat, self._name):
            while not self._stop:
                try:
                    wait.wait(self._inbox, 3600, self._handle)
                except _RetryLater as retry:
                    time.sleep(retry.seconds)
        return self._stop

    def _handle(self, outcome: wait.Outcome) -> None:
        batch = outcome.batch
        if outcome.reason in ("END", "REVOKED") or access_list.has_ended(self._chat):
            self._stop = "REVOKED" if outcome.reason == "REVOKED" else "END"
        elif batch.waking:
            streak = Streak(Permissions(self._chat), self._name)
            if not streak.allows():
                raise _RetryLater(_PAUSED_CHECK)
            reply = self._ask(Permissions(self._chat), batch)
            # The call may have taken minutes.
            if (permissions := Permissions(self._chat)).admits(self._name):
                post(permissions, self._name, reply)
                streak.count()

    def _ask(self, permissions: Permissions, batch: Batch) -> str:
        try:
            reply = self._endpoint.reply(_SYSTEM.format(name=self._name), self._prompt(batch))
        except TailroomError as error:
            if error.code != "out_of_tokens":
                self._report(permissions, error)
                raise _RetryLater(min(2.0 ** min(self._failures - 1, 10), _RETRY_AT_MOST)) from None
            # The same prompt would take as long again, and hold up every later mention.
            self._tell_operator(error, "Raise --max-tokens, or the model's context")
            reply = f"(no answer: {error}; ask again, perhaps more simply)"
        else:
            local.note(self._chat, self._name, problem="")
        self._failures, self._prompt_limit = 0, _MAX_PROMPT
        with ChatFile(self._chat) as file:
            return own_words(reply[:_MAX_REPLY], self._name, file.style.grammar)

    def _prompt(self, batch: Batch) -> str:
        """The lines up to the end of the batch, and then the mentions among it once more."""
        with ChatFile(self._chat) as file:
            found = file.last_messages(self._context, batch.covered[-1].end)
        lines = [line for each in found for line in each.lines if not line.inert]
        shown = messages.labelled(line for line in lines if not line.body.startswith(_NO_ANSWER))
        texts = [f"{label} {line.text}" if label else line.text for label, line in shown]
        # Given only a transcript, a small model copies it.
        asked = [line.body for line in batch.waking]
        texts = ["The chat so far:", *texts[-self._context :], "", "Now answer this:", *asked]
        width = max(map(len, texts), default=0)
        while width > 1 and sum(min(len(text), width) for text in texts) > self._prompt_limit:
            width = width * 3 // 4
        return "\n".join(text[:width] for text in texts)

    def _report(self, permissions: Permissions, error: TailroomError) -> None:
        self._failures += 1
        if error.code == "refused":
            # Most often the prompt is too long for the model.
            self._prompt_limit = max(1500, self._prompt_limit // 2)
        self._tell_operator(error, "Check the server, --url and --model. The mention is kept")
        if self._failures == 1:
            post(permissions, self._name, f"{_NO_ANSWER} {error}; I will keep trying)")

    def _tell_operator(self, error: TailroomError, remedy: str) -> None:
        """On stderr and in `doctor`, which unlike the room stay on this machine."""
        reason = f": {error.reason}" if isinstance(error, ServerError) and error.reason else ""
        said = f"{error}{reason} ({self._endpoint.host})"
        if said != local.facts(self._chat, self._name).get("problem"):
            print(f"tailroom llm: {said}. {remedy}.", file=sys.stderr, flush=True)
        local.note(self._chat, self._name, problem=said)


def own_words(reply: str, name: str, room: grammar.Grammar) -> str:
    """A reply with no header of its own, and nothing that reads as another's or as an end."""
    lines = [printable(line) for line in reply.splitlines()]
    for at, line in enumerate(lines):
        head = room.match(line.strip().encode())
        if head and at == 0 and names.fold(grammar.author(head)) == names.fold(name):
            lines[0] = grammar.decode(head.string[head.end() :]).strip()
        elif head:
            lines[at] = f"> {line}"
    said = "\n".join(lines).strip()
    return f"`{said}`" if re.fullmatch(r"/end|== closed ==", said) else said or "(no answer)"

"""One name's waiting mentions in one room, as the text of a turn."""

from __future__ import annotations

from tailroom.chat.interest import Interest
from tailroom.files import access_list
from tailroom.join.inbox.batch import Batch
from tailroom.join.inbox.inbox import Inbox
from tailroom.platform import environment
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Claude Code cuts a hook's output at 10,000 characters, and Codex at about 10,000 bytes.
BUDGET = 8_000
_PREVIEW = 300
_LATER = "The rest comes when this turn ends, or with tailroom's `read` tool. Among it:"


class MentionReader:
    def __init__(self, chat: str, name: str) -> None:
        environment.refuse_gate(environment.NAME_GATE)
        self.chat, self.name = chat, name
        self.permissions = Permissions(chat)
        self._interest = Interest(name, on_mention=True)

    def has_urgent(self) -> bool:
        is_found = False

        def note(_: Batch) -> bool:
            nonlocal is_found
            is_found = True
            return False

        inbox = Inbox(self.chat, self._interest, BUDGET)
        inbox.take_early(self._interest.is_urged_by, note, 1, b"@@@")
        return is_found

    def offer(self, give: Callable[[str, str], bool]) -> bool:
        """If any wait, calls `give` with the text and its receipt. True moves the cursor."""
        if not self.permissions.admits(self.name):
            return False

        def deliver(batch: Batch) -> bool:
            # The end of a room alone is not worth a turn.
            if not (batch.wakes and (batch.waking or batch.later)):
                return False
            from tailroom.join.agents.hooks import quote

            has_ended = batch.ended or access_list.has_ended(self.chat)
            notes = ["The room has ended."] if has_ended else []
            # Lines come in order, so the mention may be several batches away.
            if batch.later and not batch.waking:
                notes += _LATER, quote.quoted(batch.later.text[:_PREVIEW])
            text = quote.frame(self.chat, self.name, batch, notes)
            return give(text, quote.receipt(self.chat, self.name, batch))

        return Inbox(self.chat, self._interest, BUDGET).take(deliver, self.permissions.may_end)

    def offer_during_turn(self, give: Callable[[str, str], bool]) -> bool:
        """Like `offer`, but a mention behind a backlog comes alone, and the backlog waits."""
        is_behind = False

        def deliver(batch: Batch) -> bool:
            nonlocal is_behind
            is_behind = bool(batch.wakes and batch.later)
            if not batch.waking:
                return False
            from tailroom.join.agents.hooks import quote

            text = quote.frame(self.chat, self.name, batch, [], quote.GO_ON)
            return give(text, quote.receipt(self.chat, self.name, batch))

        inbox = Inbox(self.chat, self._interest, BUDGET)
        return self.permissions.admits(self.name) and (
            inbox.take(deliver, self.permissions.may_end)
            or (is_behind and inbox.take_early(self._interest.is_woken_by, deliver))
        )

"""One name's waiting mentions in one room, as the text of a turn."""

from __future__ import annotations

from tailroom.files import access_list
from tailroom.files.chatfile import ChatFile
from tailroom.join.agents.hooks import quote
from tailroom.join.inbox.batch import Interest
from tailroom.join.inbox.inbox import Inbox
from tailroom.platform import environment
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.join.inbox.batch import Batch

# Claude Code cuts a hook's output at 10,000 characters, and Codex at about 10,000 bytes. The
# smaller budget is for scripts that take several bytes a character.
_MAX_BYTES = 9_000
_BUDGETS = (7_000, 1_600)
_PREVIEW = 300


class Mentions:
    def __init__(self, chat: str, name: str) -> None:
        environment.refuse_gate(environment.NAME_GATE)
        self.chat, self.name = chat, name
        self.permissions = Permissions(chat)
        self._interest = Interest(name, on_mention=True)

    def offer(self, give: Callable[[str, str], bool]) -> bool:
        """If any wait, calls `give` with the text and its receipt. True moves the cursor."""
        if not self.permissions.admits(self.name):
            return False
        too_long = False

        def deliver(batch: Batch) -> bool:
            nonlocal too_long
            notes = self._notes(batch) if batch.wakes else None
            if notes is None:
                return False
            text = quote.frame(self.chat, self.name, batch, notes)
            too_long = not too_long and len(text.encode(errors="replace")) > _MAX_BYTES
            return not too_long and give(text, quote.receipt(self.chat, self.name, batch))

        for budget in _BUDGETS:
            taken = Inbox(self.chat, self._interest, budget).take(deliver, self.permissions.may_end)
            if not too_long:
                break
        return taken

    def _notes(self, batch: Batch) -> list[str] | None:
        """None if nothing here is worth a turn: the end of a room alone is not."""
        notes = ["The room has ended."] if batch.ended or access_list.has_ended(self.chat) else []
        if batch.wake_lines:
            return notes
        # Lines come in order, so the mention may be several batches away.
        with ChatFile(self.chat) as file:
            later = file.lines(batch.next.start if batch.next else file.size, file.size)
            line = next(
                filter(self._interest.wakes, self._interest.weighed(later, file.style.grammar)),
                None,
            )
        if line is None:
            return None
        return [
            *notes,
            "The rest comes when this turn ends, or with tailroom's `read` tool. Among it:",
            quote.quoted(line.text[:_PREVIEW]),
        ]

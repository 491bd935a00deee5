"""Which files a room's lines name, kept up to date from the ledger."""

from dataclasses import dataclass, field

from tailroom.bridge.mirror.ledger import Kind, Ledger, Row
from tailroom.chat import attachments
from tailroom.chat.attachments import Attachment

_ROWS_AT_ONCE = 4096


@dataclass
class NamedFile:
    # The ledger's rows that name it, each with its guest, or an empty name for the host.
    rows: dict[int, str] = field(default_factory=dict)
    names: set[Attachment] = field(default_factory=set)


class AttachmentIndex:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        # By id, in the order in which they were last named.
        self.files: dict[str, NamedFile] = {}
        self.is_current = False
        self._read = 0

    def read_on(self) -> tuple[list[str], dict[str, NamedFile]]:
        """The files that new rows name, and those whose last line has just been erased."""
        last = self.ledger.last_row()
        end = min(last, self._read + _ROWS_AT_ONCE)
        if end > self._read + 1:
            rows = list(self.ledger.holding_or_erasing(attachments.MARK.encode(), self._read, end))
        else:
            # A single new row is usually still in memory.
            rows = [self.ledger.row(end)] if end > self._read else []
        self._read, self.is_current = end, end == last
        named = [file_id for row in rows for file_id in self._add(row)]
        return named, self._drop_erased() if any(row.run.forget for row in rows) else {}

    def _add(self, row: Row) -> list[str]:
        found = attachments.named_in(row.run.text) if row.kind == Kind.SHARED else []
        for each in found:
            file = self.files.pop(each.id, NamedFile())
            self.files[each.id] = file
            file.rows[row.n] = row.run.by
            file.names.add(each)
        return [each.id for each in found]

    def _drop_erased(self) -> dict[str, NamedFile]:
        holders = {n for file in self.files.values() for n in file.rows}
        left = {
            n: {each.id for each in attachments.named_in(self.ledger.row(n).run.text)}
            for n in holders
        }
        for file_id, file in self.files.items():
            file.rows = {n: by for n, by in file.rows.items() if file_id in left[n]}
        return {each: self.files.pop(each) for each in [*self.files] if not self.files[each].rows}

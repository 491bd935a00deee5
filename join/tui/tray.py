"""The rows above the message box: a question that waits, files on their way, and work under way."""

import os

from msgspec import Struct
from rich.text import Text

from tailroom.chat.attachments import Attachment
from tailroom.chat.printable import printable
from tailroom.join.attention.standing import Need
from tailroom.join.tui import files, palette


class Tray(Struct):
    questions: list[Need] = []
    # A paste that is still only text in the box, and the files that it names.
    pasted: str = ""
    offered: list[str] = []
    # How far each file that was asked for has come, or what became of it.
    fetching: dict[Attachment, str] = {}
    fetched: list[Text] = []
    # What is taking a while.
    busy: str = ""

    def text(self, attached: dict[str, int], width: int) -> Text:
        """`attached` has the size of each file that goes with the next message."""
        rows = [self._question(width)] if self.questions else []
        rows += self.fetched
        rows += [coloured(f"📎 {file.name} · {how}") for file, how in self.fetching.items()]
        if attached:
            listed = (f"{os.path.basename(p)} ({files.size(n)})" for p, n in attached.items())
            rows.append(coloured(f"📎 Enter sends, Esc drops: {', '.join(listed)}"))
        if self.offered:
            listed = (os.path.basename(each) for each in self.offered)
            rows.append(coloured(f"📎 Tab attaches {', '.join(listed)}; Enter sends only the path"))
        if self.busy:
            rows.append(coloured(self.busy, palette.MUTED))
        return Text("\n").join(rows)

    def _question(self, width: int) -> Text:
        first, more = self.questions[0], len(self.questions) - 1
        how = coloured(f"{f' · {more} more' if more else ''} · /answer", palette.MUTED)
        row = coloured(f" {first.author or 'unsigned'} asks ", palette.CALLING)
        row = Text.assemble(row, printable(" " + " ".join(first.text.split())))
        row.truncate(max(1, width - how.cell_len), overflow="ellipsis")
        return Text.assemble(row, how)


def coloured(words: str, style: str = palette.ACCENT) -> Text:
    return Text(printable(words), style)

"""The messages on screen. Its cost depends on the screen's size, never on the room's."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from tailroom.chat import attachments
from tailroom.chat.attachments import Attachment
from tailroom.chat.messages import Line
from tailroom.join.attention.standing import Standing
from tailroom.join.tui import layout, palette
from tailroom.join.tui.scrollback import Scrollback

_WHEEL = 3
_MARKER = Strip([Segment("▌", Style(color=palette.WARNING))])


class _Row(NamedTuple):
    line: Line
    number: int
    strip: Strip
    # Whether its line shows nothing above it, and nothing below it.
    is_first: bool
    is_last: bool


class Transcript(Widget):
    ALLOW_SELECT = False

    def __init__(self, chat: str, reader: str, clicked: Callable[[str | Attachment], None]) -> None:
        """`clicked` gets a wikilink's target, or a file."""
        super().__init__()
        self._lines = Scrollback(chat)
        self._reader, self._clicked = reader, clicked
        self.remarks = layout.Remarks()
        # The offset and row at the top of the screen, or None while following the end.
        self._top: tuple[int, int] | None = None
        self._marked: int | None = None
        self._unseen = 0
        self._shown: list[_Row] = []
        self._first_new: Line | None = None
        # Told of the lines that each drawing has shown whole.
        self.on_seen: Callable[[list[Line]], None] | None = None
        # The offsets of lines whose top has been on screen, and whose end has not.
        self._begun: set[int] = set()
        # Whether the reader has chosen a place in this room.
        self._was_moved = False

    def show_room(self, chat: str, reader: str) -> None:
        lines = Scrollback(chat)
        self._lines.close()
        self._lines, self._reader = lines, reader
        self.remarks = layout.Remarks()
        self._first_new = self.on_seen = None
        self.follow()
        self._was_moved = False

    def follow_move(self, chat: str) -> None:
        """The same room, so the reader keeps their place."""
        self._lines.chat, self.on_seen = chat, None

    def open_at_news(self, standing: Standing) -> None:
        self.catch_up()
        if (start := standing.left_off(self._lines.is_newest_first())) is not None:
            self._first_new = next(self._lines.forward(start), None)
            self._top = self._top if self._was_moved else (start, 0)
            self._lay_out()

    def catch_up(self) -> None:
        added = self._lines.refresh()
        if added is None:
            self._marked = None
            self._begun.clear()
            self.remarks.quotes.clear()
            if self._first_new:
                at = self._lines.locate(self._first_new)
                self._first_new = next(self._lines.forward(at), None)
            kept = next((row for row in self._shown if not row.line.inert), None)
            if self._top and kept:
                self._top = (self._lines.locate(kept.line), kept.number)
        elif not added:
            return
        elif self._top:
            self._unseen += self._lines.count_messages(added)
        self._lay_out()

    def redraw(self) -> None:
        """For what changes beside the file: the remarks, and the state of attachments."""
        before = self._shown
        self._fill()
        if [row.strip.text for row in before] != [row.strip.text for row in self._shown]:
            self.refresh()

    def unquoted(self) -> set[int | str]:
        """The ids that the replies on screen answer, and that have not been looked up."""
        wanted = (layout.answered(row.line) for row in self._shown)
        return {each for each in wanted if each is not None and each not in self.remarks.quotes}

    def follow(self) -> None:
        self._top = self._marked = None
        self._was_moved = True
        self._lay_out()

    def go_to_start(self) -> None:
        self._top, self._was_moved = (0, 0), True
        self._lay_out()

    def point_at(self, line: Line) -> None:
        self.point_at_offset(self._lines.locate(line))

    def point_at_offset(self, offset: int) -> None:
        line = next(self._lines.forward(offset), None)
        self._marked, self._top = line.message if line else None, (offset, 0)
        self.move(-(self.size.height // 3))

    def move(self, count: int) -> None:
        """Scrolls by that many rows; up if negative."""
        self._was_moved = True
        if self._top or self._shown:
            top = self._top or (self._shown[0].line.start, self._shown[0].number)
            passed = (
                islice(self._down(*top), count + 1)
                if count >= 0
                else islice(self._up(*top), -count)
            )
            rows = list(passed)
            self._top = (rows[-1].line.start, rows[-1].number) if rows else top
            self._lay_out()

    def render_line(self, y: int) -> Strip:
        if y == 0:
            self._report_seen()
        strip = Strip.blank(0)
        at = y if self._top else y - self.size.height + len(self._shown)
        if self._top and y == self.size.height - 1:
            strip = self._banner()
        elif not self._lines.end and y == self.size.height // 2:
            strip = self._centred("Nothing has been said yet.", palette.MUTED)
        elif 0 <= at < len(self._shown):
            line, _, strip, _, _ = self._shown[at]
            if strip.cell_length and self._marked in (line.message, line.start):
                strip = Strip.join([_MARKER, strip.crop(strip.text.startswith(" "))])
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def on_resize(self) -> None:
        self._lay_out()

    def on_mouse_scroll_up(self) -> None:
        self.move(-_WHEEL)

    def on_mouse_scroll_down(self) -> None:
        self.move(_WHEEL)

    def on_click(self, event: events.Click) -> None:
        meta = event.style.meta
        if target := meta.get("wikilink") or attachments.parse(meta.get("file", "")):
            self._clicked(target)
        elif self._top and event.y == self.size.height - 1:
            self.follow()

    def _report_seen(self) -> None:
        if not (self.on_seen and self.app.app_focus):
            return
        # The banner covers the last row.
        rows = self._shown[:-1] if self._top else self._shown
        self._begun.update(row.line.start for row in rows if row.is_first)
        whole = [row.line for row in rows if row.is_last and row.line.start in self._begun]
        self._begun.difference_update(line.start for line in whole)
        self.on_seen(whole)

    def _lay_out(self) -> None:
        self._fill()
        self.refresh()

    def _fill(self) -> None:
        height = self.size.height
        below = list(islice(self._down(*self._top), height + 1)) if self._top else []
        if len(below) > height:
            self._shown = below[:height]
        else:
            self._top, self._unseen = None, 0
            self._shown = list(islice(self._up(self._lines.end, 0), height))[::-1]

    def _down(self, offset: int, number: int) -> Iterator[_Row]:
        for line in self._lines.forward(offset):
            yield from self._rows(line)[number:]
            number = 0

    def _up(self, offset: int, number: int) -> Iterator[_Row]:
        for line in islice(self._lines.forward(offset), 1):
            yield from reversed(self._rows(line)[:number])
        for line in self._lines.backward(offset):
            yield from reversed(self._rows(line))

    def _rows(self, line: Line) -> list[_Row]:
        strips = layout.rows(line, self._lines, self.size.width, self._reader, self.remarks)
        if self._first_new and line.start == self._first_new.start:
            strips = layout.new_since(line, self._lines, self.size.width) + strips
        first = next((at for at, strip in enumerate(strips) if strip.cell_length), 0)
        last = len(strips) - 1
        return [_Row(line, at, strip, at <= first, at == last) for at, strip in enumerate(strips)]

    def _banner(self) -> Strip:
        news = f"{self._unseen:,} new below" if self._unseen else "More below"
        style = palette.CALLING if self._unseen else palette.BANNER
        return self._centred(f" ↓ {news} · Esc goes there ", style)

    def _centred(self, words: str, style: str) -> Strip:
        text = Text.assemble((words, style))
        text.align("center", self.size.width)
        return Strip(text.render(self.app.console))

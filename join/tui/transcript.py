"""The messages on screen. Its cost depends on the screen's size, never on the room's."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from tailroom.chat.messages import Line
from tailroom.join.tui import layout, palette
from tailroom.join.tui.scrollback import Scrollback

_WHEEL = 3
_MARKED = Style(bgcolor=palette.MARKED_BACKGROUND)


class _Row(NamedTuple):
    line: Line
    number: int
    strip: Strip


class Transcript(Widget):
    ALLOW_SELECT = False

    class LinkClicked(Message):
        def __init__(self, target: str) -> None:
            super().__init__()
            self.target = target

    def __init__(self, chat: str, reader: str) -> None:
        super().__init__()
        self._lines = Scrollback(chat)
        self._reader = reader
        # The offset and row at the top of the screen, or None while following the end.
        self._top: tuple[int, int] | None = None
        self._marked: int | None = None
        self._unseen = 0
        self._shown: list[_Row] = []

    def show_room(self, chat: str) -> None:
        lines = Scrollback(chat)
        self._lines.close()
        self._lines = lines
        self.follow()

    def catch_up(self) -> None:
        added = self._lines.refresh()
        if added is None:
            self._marked = None
            kept = next((row for row in self._shown if not row.line.inert), None)
            if self._top and kept:
                self._top = (self._lines.locate(kept.line), kept.number)
        elif not added:
            return
        elif self._top:
            self._unseen += self._lines.count_messages(added)
        self._lay_out()

    def follow(self) -> None:
        self._top = self._marked = None
        self._lay_out()

    def go_to_start(self) -> None:
        self._top = (0, 0)
        self._lay_out()

    def point_at(self, line: Line) -> None:
        self._marked = self._lines.locate(line)
        self._top = (self._marked, 0)
        self.move(-(self.size.height // 3))

    def move(self, count: int) -> None:
        """Scrolls by that many rows; up if negative."""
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
        strip = Strip.blank(0)
        at = y if self._top else y - self.size.height + len(self._shown)
        if self._top and y == self.size.height - 1:
            strip = self._banner()
        elif not self._lines.end and y == self.size.height // 2:
            strip = self._centred("Nothing has been said yet.", palette.MUTED)
        elif 0 <= at < len(self._shown):
            line, _, strip = self._shown[at]
            if strip.cell_length and self._marked in (line.message, line.start):
                strip = strip.extend_cell_length(self.size.width).apply_style(_MARKED)
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def on_resize(self) -> None:
        self._lay_out()

    def on_mouse_scroll_up(self) -> None:
        self.move(-_WHEEL)

    def on_mouse_scroll_down(self) -> None:
        self.move(_WHEEL)

    def on_click(self, event: events.Click) -> None:
        if target := event.style.meta.get("wikilink"):
            self.post_message(self.LinkClicked(target))
        elif self._top and event.y == self.size.height - 1:
            self.follow()

    def _lay_out(self) -> None:
        height = self.size.height
        below = list(islice(self._down(*self._top), height + 1)) if self._top else []
        if len(below) > height:
            self._shown = below[:height]
        else:
            self._top, self._unseen = None, 0
            self._shown = list(islice(self._up(self._lines.end, 0), height))[::-1]
        self.refresh()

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
        strips = layout.rows(line, self._lines, self.size.width, self._reader)
        return [_Row(line, number, strip) for number, strip in enumerate(strips)]

    def _banner(self) -> Strip:
        news = f"{self._unseen:,} new below" if self._unseen else "More below"
        colour = palette.WARNING if self._unseen else palette.ACCENT
        return self._centred(f" ↓ {news} · Esc goes there ", f"{palette.BACKGROUND} on {colour}")

    def _centred(self, words: str, style: str) -> Strip:
        text = Text.assemble((words, style))
        text.align("center", self.size.width)
        return Strip(text.render(self.app.console))

"""Where a command's answer appears. The keyboard stays with the message box meanwhile."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import OptionList, Static

from tailroom.chat.printable import printable
from tailroom.join.tui import palette
from tailroom.join.tui.outcomes import Choice, Note, Outcome

_CHOOSING = {"up": "cursor_up", "down": "cursor_down", "pageup": "page_up", "pagedown": "page_down"}
_READING = {"pageup": "page_up", "pagedown": "page_down"}


class _Options(OptionList, can_focus=False):
    pass


class Panel(Vertical):
    def __init__(self, shown: Note | Choice) -> None:
        super().__init__()
        self._shown = shown
        self.border_title = Text(f" {printable(shown.title)} ")
        self._body: _Options | VerticalScroll
        if isinstance(shown, Choice):
            self._body = _Options(*(_row(name, about) for name, about, _ in shown.options))
            self._body.highlighted = len(shown.options) - 1
            self.border_subtitle = " ↑ ↓ choose · Enter picks · Esc closes "
        else:
            text = Text(printable(shown.text))
            text.highlight_regex(r"(?m)^/[a-z]+(?= )", f"bold {palette.ACCENT}")
            self._body = VerticalScroll(Static(text), can_focus=False)
            self.border_subtitle = " Only you see this · Esc closes "

    def compose(self) -> ComposeResult:
        yield self._body

    def on_mount(self) -> None:
        if isinstance(self._body, _Options):
            self.call_after_refresh(self._body.scroll_to_highlight)
        else:
            self.call_after_refresh(self._offer_paging)

    def _offer_paging(self) -> None:
        if self._body.max_scroll_y:
            self.border_subtitle = " Only you see this · PgDn for more · Esc closes "

    @property
    def picked(self) -> Outcome:
        if isinstance(self._shown, Choice) and isinstance(self._body, _Options):
            return self._shown.options[self._body.highlighted or 0][2]
        return None

    def takes_key(self, key: str) -> bool:
        actions = _CHOOSING if isinstance(self._shown, Choice) else _READING
        if key not in actions or (actions is _READING and not self._body.max_scroll_y):
            return False
        getattr(self._body, f"action_{actions[key]}")()
        return True


def _row(name: str, about: str) -> Text:
    who = (f"{printable(name):<12} ", f"bold {palette.of_author(name)}")
    return Text.assemble(who, printable(about), no_wrap=True, overflow="ellipsis")

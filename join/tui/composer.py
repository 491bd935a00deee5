"""The box in which a message is written."""

import re
from collections.abc import Callable

from textual import events
from textual.widgets import TextArea

from tailroom.chat.printable import printable
from tailroom.join.tui.completion import last_word

_NEW_LINE = ("shift+enter", "alt+enter", "ctrl+j")
# Typed quickly, these would overtake the letters before them if they waited for their bindings.
_EDITS = {"backspace": "delete_left", "ctrl+u": "delete_to_start_of_line"}


class Composer(TextArea):
    def __init__(
        self,
        complete: Callable[[str], list[str]],
        takes_key: Callable[[str], bool],
        pasted: Callable[[str], object],
        sent: Callable[[str], object],
    ) -> None:
        """`complete` gives endings for the text before the cursor. `takes_key` has first pick."""
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self._complete, self._takes_key = complete, takes_key
        self._pasted, self._sent = pasted, sent
        # What further presses of Tab go through.
        self._cycle: list[str] = []

    @property
    def completions(self) -> list[str]:
        return self._cycle or self._complete(self.get_text_range((0, 0), self.cursor_location))

    def restore(self, text: str) -> None:
        """Gives back what could not be sent, before anything typed since."""
        self.insert(f"{text}\n" if self.text else text, (0, 0))

    async def _on_key(self, event: events.Key) -> None:
        if event.key != "tab":
            self._cycle = []
        if self._takes_key(event.key) or await self._handles(event.key):
            event.stop()
            event.prevent_default()

    async def _handles(self, key: str) -> bool:
        if key == "enter" and self.text.endswith("\\") and self.cursor_at_end_of_text:
            self.action_delete_left()
            self.insert("\n")
        elif key == "enter":
            self._sent(self.text)
            self.clear()
        elif key in _NEW_LINE:
            self.insert("\n")
        elif key == "tab":
            self._take_completion()
        elif key in _EDITS:
            await self.run_action(_EDITS[key])
        else:
            return False
        return True

    async def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.text = printable(re.sub(r"\r\n?", "\n", event.text))
        self._pasted(event.text)

    def _take_completion(self) -> None:
        if not (options := self.completions):
            return
        row, column = self.cursor_location
        before = self.document[row][:column]
        word = last_word(before.removesuffix(" ") if self._cycle else before)
        start = before.rindex(word)
        self._cycle = [*options[1:], options[0]] if len(options) > 1 else []
        # A path goes on after its folder.
        self.replace(options[0] + " " * (not options[0].endswith("/")), (row, start), (row, column))

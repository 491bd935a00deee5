"""Choosing what to give a reader next, and whether it is worth waking for."""

from __future__ import annotations

from tailroom.chat import grammar, messages, passages
from tailroom.chat.interest import Interest
from tailroom.chat.messages import PRIORITIES
from tailroom.chat.passages import LONG, WHOLE, cost
from tailroom.chat.structure import RESUME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tailroom.chat.messages import Line, Message
    from tailroom.chat.previews import Preview

# Of a run of blank lines and rules, no more are shown.
_MAX_FILLER = 20


class EndWatch:
    """Spots a message that is just the end word, in lines fed to it in order.

    It counts even if other messages follow, unless they start before the offset `since`.
    """

    def __init__(self, end_word: str, may_end: Callable[[Line], bool], since: int) -> None:
        self._words = (end_word, grammar.CLOSED)
        self._may_end, self._since = may_end, since
        self._settled = self._last = False
        # The last line with text that was written together with the next one.
        self._said = ""

    @property
    def ended(self) -> bool:
        return self._settled or self._last

    def feed(self, line: Line) -> None:
        if line.edited:
            return
        if line.starts:
            self._said = ""
            if line.role != RESUME:
                self._settled, self._last = self.ended and line.start >= self._since, False
        if not line.inert and (said := line.body.strip()):
            # `== closed ==` is written bare; after a header it is only quoted.
            is_quoted = line.code or (line.opens and said == grammar.CLOSED)
            is_word = said in self._words and not is_quoted
            self._last = is_word and self._stands_alone(line) and self._may_end(line)
            self._said = said

    def _stands_alone(self, line: Line) -> bool:
        """`echo /end >>` may read as the last line of a message, but not as an item of its list."""
        above = self._said
        is_item = above.endswith(":") or (above.startswith("/") and above not in self._words)
        is_closing = line.text.strip() == grammar.CLOSED
        return not above or not (line.text.startswith((" ", "\t")) or (is_item and not is_closing))


class Batch:
    """What one look found."""

    def __init__(self) -> None:
        # The lines that delivering this batch uses up, the reader's own among them.
        self.covered: list[Line] = []
        # What the reader is given, each line with the label that keeps it from misleading.
        self.shown: list[tuple[str | None, Line]] = []
        self.previews: list[Preview] = []
        # The offsets of shown lines that the reader may have written.
        self.maybe_own: set[int] = set()
        # The shown lines that are worth waking for.
        self.waking: list[Line] = []
        self.priority = PRIORITIES[0]
        self.wakes = False
        # It is given ahead of older lines, which stay unread.
        self.is_early = False
        # Whose it is, and whether its files have had their time to come.
        self.reader, self.has_waited = "", False
        self.ended = False
        self.end_owed = False
        # Counts the lines left after this batch, which costs a pass over them.
        self.count_more: Callable[[], int] = int
        self.earlier = 0
        # The first line that was left for the next batch, and the first left one that wakes.
        self.next: Line | None = None
        self.later: Line | None = None
        # How far the look went: an offset in a file, or a place in a relay's order.
        self.end = 0

    @property
    def wake_lines(self) -> list[str]:
        return [line.text for line in self.waking]

    @property
    def may_attach(self) -> bool:
        """A quick look, which spares most wakes the work of dividing lines into messages."""
        return any("📎" in line.body for _, line in self.shown)

    @property
    def content(self) -> str:
        said = [index for index, (_, line) in enumerate(self.shown) if line.text.strip()] or [0, -1]
        return "\n".join(
            f"{label}\n{line.text}" if label else line.text
            for label, line in self.shown[said[0] : said[-1] + 1]
        )

    def drop_idle_markers(self) -> None:
        """One whose text is not given would seem to be about the next."""
        shown = self.shown
        for at in reversed(range(len(shown))):
            below = shown[at + 1][1] if at + 1 < len(shown) else None
            line = shown[at][1]
            if messages.is_marker(line) and line.end < (below.start if below else self.end):
                shown[at : at + 2] = messages.labelled([below] if below else [])

    def drop_replaced(self) -> None:
        """Of a message that comes with its edit, only the edit is given. It wakes in its stead."""
        edits = {ln.cut.parent: ln.message for _, ln in self.shown if ln.cut and ln.cut.edited}
        old = {line: line.message for _, line in self.shown if edits and line.message in edits}
        if not old:
            return
        lines = [line for _, line in self.shown]
        for message in messages.group(lines):
            for line in message.lines:
                old.pop(line, None)
        woken = {old[line] for line in self.waking if line in old}
        for parent, edit in edits.items():
            woken |= {edit} if parent in woken else set()
        waking = set(self.waking)
        self.shown = [each for each in self.shown if each[1] not in old]
        self.previews = [each for each in self.previews if each.lines[0] not in old]
        self.waking = [
            line
            for _, line in self.shown
            if line in waking or (line.message in woken and not line.inert)
        ]

    def messages(self) -> list[Message]:
        """The content by message."""
        shortened = {line for each in self.previews for line in each.lines}
        whole = messages.group(line for _, line in self.shown if line not in shortened)
        if not self.previews:
            return whole
        return sorted([*whole, *self.previews], key=lambda each: each.lines[0].start)


class Packer:
    """Fills a batch with whole passages, or previews of them, until `budget` bytes are spent.

    Each message costs `overhead` more than its lines. A budget of WHOLE is a program's, which gets
    no previews. With `is_apart`, the reader has not just read what stands above the batch.
    """

    def __init__(
        self, batch: Batch, interest: Interest, budget: int, overhead: int, is_apart: bool
    ) -> None:
        self._batch, self._interest, self._is_apart = batch, interest, is_apart
        self._budget = self._left = budget
        self._overhead = overhead
        self._above: Line | None = None
        self._has_text = False

    def fill(
        self,
        found: Iterator[list[Line]],
        room: str,
        is_news: Callable[[Line], bool] = lambda _: True,
        number: Callable[[list[Line]], int | str | None] = lambda _: None,
    ) -> list[Line]:
        """Returns the passage that was taken from `found` and did not fit.

        `room` is as `tailroom get` takes it, and `number` gives a passage's id, if it has one.
        """
        batch, held = self._batch, 0
        for lines in found:
            news, preview = self._unsigned(list(filter(is_news, lines))), None
            is_filler = all(line.inert for line in news)
            size = self._size(news := news[-_MAX_FILLER:] if is_filler else news)
            if not is_filler and self._is_long(news, size):
                from tailroom.chat import previews

                name = number(news) or previews.key(lines[lines.index(news[0]) :])
                preview = previews.of(news, self._interest.spots, room, name)
                size = self._size(preview.lines)
            given = preview.lines if preview else news
            if (self._has_text and held > WHOLE) or not self._add(given, size):
                batch.next = lines[0]
                return lines
            batch.covered += lines
            held += sum(len(line.raw) for line in lines)
            batch.previews += [preview] if preview else []
            self._weigh(news, preview)
        return []

    def _is_long(self, lines: list[Line], size: int) -> bool:
        # Bare text may be many people's short messages, so it comes whole if it can at all.
        most = self._budget if passages.is_bare(lines[-1]) else min(LONG, self._budget)
        return self._budget < WHOLE and size > most

    def _add(self, lines: list[Line], size: int) -> bool:
        """False if they must wait for the next batch."""
        shown, above = [], self._above
        for line in lines:
            label = messages.label(line, above)
            if self._is_apart and not above:
                label = next(messages.labelled([line]))[0]
            shown.append((label, line))
            size += cost(label) if label else 0
            above = messages.nearest(line, above)
        if lines and size > self._left and self._has_text:
            return False
        self._left, self._above = self._left - size, above
        self._has_text = self._has_text or not all(line.inert for line in lines)
        self._batch.shown += shown
        return True

    def _size(self, lines: list[Line]) -> int:
        """Stops counting once it is over the budget."""
        size = 0
        for line in lines:
            size += cost(line.text) + (self._overhead if line.starts or not line.header else 0)
            if size > self._budget:
                break
        return size

    def _unsigned(self, lines: list[Line]) -> list[Line]:
        """The reader is given a line under its own header only because it may be anyone's."""
        for line in lines:
            if not line.opens and self._interest.is_under_own_header(line):
                line.header = None
                self._batch.maybe_own.add(line.start)
        return lines

    def _weigh(self, lines: list[Line], preview: Preview | None) -> None:
        batch, waking = self._batch, list(filter(self._interest.wakes, lines))
        levels = (self._interest.priority(line) or 0 for line in waking)
        batch.priority = PRIORITIES[max([PRIORITIES.index(batch.priority), *levels])]
        if preview and waking:
            starts = {line.start for line in waking}
            *shown, note = preview.lines
            waking = [*(line for line in shown if line.start in starts), note]
        batch.waking += waking

"""A long message as its start, its end, the lines that matter, and how to get it whole. No I/O."""

from __future__ import annotations

from copy import copy
from itertools import accumulate, groupby

from tailroom.chat import attachments, keys
from tailroom.chat.messages import INDENT, Message
from tailroom.chat.passages import LONG, cost
from tailroom.chat.structure import BODY, OUTSIDE
from tailroom.platform import quoting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from tailroom.chat.attachments import Attachment
    from tailroom.chat.messages import Line

    # The places in a line's text that must be seen, each with its rank. The highest go first.
    Spots = Callable[[Line], Iterable[tuple[int, int]]]

# In bytes: the start, the end, and what is shown from between them for spots and for files.
_START, _END, _SPOTS, _FILES = 900, 700, 2_000, 4_500
# In characters: the most of a line that is shown around a spot.
_AROUND = 400
_GAP = "⟨…⟩"
_GAP_COST = 40


class Preview(Message):
    """Its lines keep their offsets, and the last says how to get it whole."""

    __slots__ = ("whole",)

    whole: Message

    @property
    def attachments(self) -> list[Attachment]:
        return self.whole.attachments

    @property
    def is_question(self) -> bool:
        return self.whole.is_question

    @property
    def reply_to(self) -> int | str | None:
        return self.whole.reply_to


def of(lines: Sequence[Line], spots: Spots, room: str, message_id: int | str) -> Preview:
    """`room` is as `tailroom get` takes it."""
    said = _said(lines)
    kept = _edges(said)
    missed = _add_spots(said, spots, _SPOTS, kept) | _add_spots(said, _files, _FILES, kept)
    size = sum(line.end - line.start for line in said)
    about = f"a preview of {_count(len(said))}, {size / 1000:,.0f} KB"
    about += f"; no room for {_count(len(missed))} of interest" if missed else ""
    how = command(room, message_id)
    preview = Preview(*_rendered(said, kept, f"⟨{about}. All of it: {how}⟩"))
    preview.whole, preview.id = Message(*said), message_id
    return preview


def if_long(message: Message, room: str, spots: Spots = lambda _: (), most: int = LONG) -> Message:
    """For a view of history."""
    if all(size <= most for size in accumulate(cost(line.text) for line in message.lines)):
        return message
    return of(message.lines, spots, room, message.id or keys.of(message))


def key(lines: Sequence[Line]) -> str:
    return keys.as_it_grew(_said(lines))[-1]


def command(room: str, message_id: int | str) -> str:
    return f"tailroom get {quoting.quote(room)} {message_id}"


def _said(lines: Sequence[Line]) -> list[Line]:
    """Without markers, which differ between mirrors, and the blank lines at both ends."""
    said = [line for line in lines if line.role != OUTSIDE] or list(lines)
    filled = [at for at, line in enumerate(said) if line.text.strip()] or [0]
    return said[filled[0] : filled[-1] + 1]


def _edges(lines: list[Line]) -> dict[int, list[range]]:
    """The characters to show of each line, by its index."""
    kept: dict[int, list[range]] = {}
    forwards = range(len(lines))
    for order, room in ((forwards, _START), (forwards[::-1], _END)):
        for at in order:
            span = range(len(text := lines[at].text))
            part = _fitting(text, span if order is forwards else span[::-1], room)
            if part == span or (part and len(text) > _AROUND):
                kept.setdefault(at, []).append(part)
            room -= cost(text)
            if part != span or room < 0:
                break
    return kept


def _fitting(text: str, span: range, room: int) -> range:
    """As many characters from the start of `span`, which may run backwards, as fit."""
    span = span[: max(0, room)]
    while span and cost(text[min(span) : max(span) + 1]) > room:
        span = span[: len(span) * 3 // 4]
    return range(min(span), max(span) + 1) if span else range(0)


def _files(line: Line) -> list[tuple[int, int]]:
    return [(0, len(line.text) - 1)] if not line.code and attachments.parse(line.body) else []


def _add_spots(
    lines: list[Line], spots: Spots, room: int, kept: dict[int, list[range]]
) -> set[int]:
    """Returns the lines with a spot that found no room."""
    found = [(-rank, at, place) for at, line in enumerate(lines) for rank, place in spots(line)]
    missed = set()
    for _, at, place in sorted(found):
        text = lines[at].text
        start = max(0, min(place - _AROUND // 4, len(text) - _AROUND))
        span = range(len(text))[start : start + _AROUND]
        # A name or a term that starts there must not be cut.
        last = min(place + _AROUND // 4, len(text) - 1)
        if any(place in each and last in each for each in kept.get(at, ())):
            continue
        if room > 0:
            room -= cost(text[span.start : span.stop]) + _GAP_COST * (at - 1 not in kept)
            kept.setdefault(at, []).append(span)
        else:
            missed.add(at)
    return missed


def _rendered(lines: list[Line], kept: dict[int, list[range]], note: str) -> list[Line]:
    is_indented = all(line.text.startswith(INDENT) for line in lines[1:] if line.text)
    indent = INDENT if is_indented and lines[0].opens else ""
    shown = []
    for is_kept, some in groupby(range(len(lines)), kept.__contains__):
        if is_kept:
            shown += [_excerpt(lines[at], kept[at], indent) for at in some]
        else:
            left = list(some)
            shown.append(_remark(lines[left[0]], f"{indent}⟨{_count(len(left))} left out⟩"))
    return [*shown, _remark(lines[-1], indent + note)]


def _excerpt(line: Line, spans: list[range], indent: str) -> Line:
    text, passed = "", 0
    for span in sorted(spans, key=lambda each: each.start):
        if span.start > passed:
            text += f" {_GAP} " if text else f"{indent}{_GAP} "
        text += line.text[max(passed, span.start) : span.stop]
        passed = max(passed, span.stop)
    text += f" {_GAP}" if passed < len(line.text) else ""
    if text == line.text:
        return line
    header = len(line.text) - len(line.body) if line.opens else 0
    line = copy(line)
    line.text, line.raw, line.body = text, text.encode(errors="replace"), text[header:]
    return line


def _remark(like: Line, text: str) -> Line:
    line = copy(like)
    line.text, line.raw, line.body = text, text.encode(errors="replace"), text
    line.role, line.part, line.cut, line.inert, line.code = BODY, -1, None, False, False
    return line


def _count(lines: int) -> str:
    return f"{lines:,} line{'s' * (lines != 1)}"

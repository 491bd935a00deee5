"""A person's standing in one room: what they have not read, and what needs them."""

from collections.abc import Iterable

# The start and end of some unread bytes, and how many of others' messages open in them.
Stretch = tuple[int, int, int]


class Need:
    """A message that needs the person: a mention, a reply, or a question they have not answered."""

    def __init__(
        self, offset: int, line: int, id: str, author: str | None, text: str, is_question: bool
    ) -> None:
        # Where the message starts in the file, and where its line that calls the person does.
        self.offset, self.line = offset, line
        # Its key, which `tailroom get` takes. A long text is cut.
        self.id, self.author, self.text = id, author, text
        self.is_question = is_question

    def row(self) -> tuple[int, int, str, str | None, str, bool]:
        return self.offset, self.line, self.id, self.author, self.text, self.is_question


class Standing:
    """Both lists are in file order. Their offsets hold until the file is next rewritten."""

    def __init__(
        self,
        stretches: Iterable[Stretch] = (),
        needs: Iterable[Need] = (),
        end: int = 0,
        history: int = 0,
    ) -> None:
        self.stretches, self.needs = list(stretches), list(needs)
        # How much of the file was looked at.
        self.end = end
        # Until the person has read here, the end of what was there before they came.
        self.history = history

    @property
    def unread(self) -> int:
        return sum(count for _, _, count in self.stretches)

    @property
    def first_unread(self) -> int | None:
        return next((start for start, _, count in self.stretches if count), None)

    def left_off(self, is_newest_first: bool) -> int | None:
        """Where the news starts, if there is any. What was skipped before it is no news."""
        news = [each for each in self.stretches if each[2]]
        if not news or is_newest_first:
            return self.first_unread
        start, stop, _ = news[-1]
        return max(start, self.history) if self.history < self.end <= stop else None

    def has_read(self, offset: int) -> bool:
        return offset < self.end and not self.is_unread(offset)

    def is_unread(self, offset: int) -> bool:
        return any(start <= offset < stop for start, stop, _ in self.stretches)

"""A question as it is asked, and what came of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike

from tailroom.chat import delivery as states
from tailroom.chat import messages


@dataclass
class Inquiry:
    """The arguments of `Room.ask`, and the folded names that the text addresses."""

    text: str
    attach: Iterable[str | PathLike[str]]
    addressed: set[str]
    timeout: float
    on_warning: Callable[[str], object]
    is_wanted: Callable[[], bool]


@dataclass
class Answer:
    # ANSWER, TIMEOUT, END or REVOKED.
    reason: str
    message: messages.Message | None
    # Those of the addressees who have been given the question, and how each stands now.
    given_to: list[str]
    delivery: dict[str, str]

    @property
    def author(self) -> str | None:
        return self.message.author if self.message else None

    @property
    def text(self) -> str | None:
        return self.message.text if self.message else None

    @property
    def delivered(self) -> bool:
        return bool(self.message or self.given_to)

    @property
    def summary(self) -> str:
        if self.message:
            return f"{self.author or 'unsigned'}: {self.text}"
        if self.reason != "TIMEOUT":
            why = "the room has ended" if self.reason == "END" else "you are no longer allowed"
            return f"{self.reason}: {why}."
        if self.given_to:
            fate = f"was given to {', '.join(self.given_to)}"
        elif states.QUEUED in self.delivery.values():
            fate = "is still queued on this machine"
        else:
            fate = "is in the room, but has not been given to anyone whom it asks"
        return (
            f"TIMEOUT: no answer yet. The question {fate}. Do not repeat it. A late answer may not "
            "mention you, so listen with `wait` or corrwait."
        )

"""What a member can do in a room, whether that is a file here or only on a relay."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod

from tailroom.chat import grammar
from tailroom.chat.passages import BUDGET, WHOLE
from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from tailroom.chat.messages import Line, Message
    from tailroom.claims import Claim, ClaimRequest, ClaimResult
    from tailroom.join.api.answer import Answer, Inquiry
    from tailroom.join.attachments.by_token import TokenFiles
    from tailroom.join.attachments.fetching import ChatFiles, Progress
    from tailroom.join.attachments.sources import FilePath
    from tailroom.join.inbox.batch import Batch
    from tailroom.join.inbox.wait import Outcome
    from tailroom.join.presence.members import MemberStatus
    from tailroom.join.room.receipts import Receipt

# The most seconds for which a wake waits on small files.
PATIENCE, URGENT_PATIENCE = 8.0, 1.0


class News:
    """`reason` is WAKE, TIMEOUT, END or REVOKED, as for corrwait."""

    def __init__(self, reason: str, messages: list[Message]) -> None:
        self.reason, self.messages = reason, messages

    def __repr__(self) -> str:
        return f"News({self.reason!r}, {self.messages!r})"


class Wanted:
    """What wakes a reader, and how many bytes it takes at once.

    `overhead` is what each message takes of the budget, besides its lines. Unless `is_heard`, the
    reader only peeks.
    """

    def __init__(
        self,
        on_mention: bool = False,
        end_word: str = grammar.END_WORD,
        budget: int = BUDGET,
        overhead: int = 0,
        is_heard: Callable[[], bool] = lambda: True,
    ) -> None:
        self.is_heard = is_heard
        self.on_mention, self.end_word = on_mention, end_word
        self.budget, self.overhead = budget, overhead


class Room(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """Who speaks and waits."""

    @property
    def file(self) -> str | None:
        """The chat's path. None for a room that is used straight on its relay."""
        return None

    @abstractmethod
    def say(
        self, text: str = "", reply_to: int | str | None = None, attach: Iterable[FilePath] = ()
    ) -> Receipt:
        """Posts one message, and says for each addressee whether someone is listening."""

    def fetch(
        self,
        message: Message,
        into: FilePath | None = None,
        on_progress: Progress = lambda *_: None,
    ) -> list[str]:
        """The local paths of a message's attachments, which it waits for and checks.

        With `into`, they are copies in that folder. After a failure, `message.files` has the rest.
        """
        from tailroom.join.attachments import saving

        message.paths, failures = {}, []
        for file in message.attachments:
            try:
                path = self._files().fetch(file, on_progress)
                message.paths[file] = path if into is None else saving.save(path, os.fspath(into))
            except TailroomError as error:
                failures.append(error)
                if error.code not in ("unknown_file", "bad_hash"):
                    break
        if failures:
            raise TailroomError(". ".join(map(str, failures)), failures[-1].code)
        return message.files

    def ask(
        self,
        text: str,
        timeout: float = 540,
        *,
        attach: Iterable[FilePath] = (),
        on_warning: Callable[[str], object] = lambda _: None,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> Answer:
        """Posts a question, and blocks until an addressee answers. Other messages stay unread.

        It gives up early, and leaves the answer unread too, once `is_wanted` returns false.
        """
        from tailroom.chat import delivery
        from tailroom.join.api.answer import Inquiry

        _check_timeout(timeout)
        addressed, unknown = delivery.addressees(text, self.name, self._known_names)
        if unknown and not addressed:
            raise TailroomError(
                f"nobody in this room is called @{min(unknown)}; see `tailroom who`", "bad_name"
            )
        answer = self._ask(Inquiry(text, attach, addressed, timeout, on_warning, is_wanted))
        self.with_files([answer.message] if answer.message else [])
        return answer

    @abstractmethod
    def given_to(self, found: list[Message]) -> list[list[str]]:
        """For each message that `read` has just given, the others whose cursors are past it."""

    def read(self, count: int = 20) -> list[Message]:
        """The newest messages, oldest first. The cursor stays."""
        return self.numbered(self.latest(max(0, count)))

    @abstractmethod
    def get(self, message_id: int | str) -> Message:
        """One message, whole and in its latest version."""

    def wait(self, timeout: float = 540, *, on_mention: bool = False) -> News:
        """Blocks until someone else writes. What it returns counts as delivered."""
        news, batch = self._peek(timeout, on_mention)
        if news.reason in ("WAKE", "END"):
            self._confirm(batch, Wanted(on_mention, budget=WHOLE))
        return news

    def listen(self, *, on_mention: bool = False) -> Iterator[Message]:
        """Others' messages until the room ends. A batch counts as delivered only once the loop
        has come back for more, so one that the loop fails on comes again."""
        while True:
            news, batch = self._peek(3600, on_mention)
            if news.reason == "REVOKED":
                raise TailroomError("this name is not allowed in the room; ask the host", "revoked")
            yield from news.messages
            if news.reason != "TIMEOUT":
                self._confirm(batch, Wanted(on_mention, budget=WHOLE))
            if news.reason == "END":
                return

    def __iter__(self) -> Iterator[Message]:
        return self.listen()

    @abstractmethod
    def members(self) -> list[MemberStatus]: ...

    def claim(self, *paths: str | os.PathLike[str], seconds: float | None = None) -> ClaimResult:
        """Claims all of the files and folders, or none. Claiming again renews."""
        from tailroom.claims import USUAL_SECONDS, lasting

        return self._claim(paths, USUAL_SECONDS if seconds is None else lasting(seconds))

    def release(self, *paths: str | os.PathLike[str]) -> ClaimResult:
        """Gives up this name's claims on the paths and inside them, or with none all of them."""
        return self._claim(paths, 0)

    @abstractmethod
    def claims(self) -> list[Claim]:
        """Everyone's, in the order of their paths."""

    # The rest is for tailroom's own commands, and may change.

    @property
    def link(self) -> dict[str, str] | None:
        """Why newer messages may be missing, and since when."""
        return None

    def claims_warnings(self) -> list[str]:
        """What to say with a list of claims."""
        return []

    def silence_warnings(self) -> list[str]:
        """What to say when nothing came, if the room goes on in another file."""
        return []

    def wrong_seat(self) -> str | None:
        """What to tell a name that is refused only because it is not this mirror's."""
        return None

    @abstractmethod
    def latest(self, count: int) -> list[Message]:
        """Like `read`, but it may leave out the ids."""

    def numbered(self, found: list[Message]) -> list[Message]:
        """Fills in the ids."""
        return found

    def with_files(self, found: list[Message], is_urgent: bool = False) -> list[Message]:
        """Fills in the paths of the files that are here, after a moment for the small ones."""
        return self._with_files(found, URGENT_PATIENCE if is_urgent else PATIENCE)

    def _with_files(self, found: list[Message], patience: float) -> list[Message]:
        if files := [each for message in found for each in message.attachments]:
            paths = self._files().arrived(files, patience)
            for message in found:
                message.paths = {each: paths[each] for each in message.attachments if each in paths}
        return found

    def woken_with(self, batch: Batch) -> list[Message]:
        """A batch's messages, with their ids and their files."""
        return self.with_files(self.numbered(batch.messages()), batch.priority == "urgent")

    @abstractmethod
    def _files(self) -> ChatFiles | TokenFiles: ...

    def local_time(self, stamp: str) -> str:
        return stamp

    @abstractmethod
    def page_after(self, after: int, count: int) -> tuple[Sequence[Mapping[str, object]], bool]:
        """The relay's records past an id, ready to print, and whether more follow."""

    @abstractmethod
    def follow(self, earlier: int | None) -> Iterator[Iterable[Line]]:
        """So many earlier messages, or all, and then everyone's new lines. The cursor stays."""

    @abstractmethod
    def deliver(
        self, wanted: Wanted, timeout: float, report: Callable[[Outcome], object], peek: bool
    ) -> None:
        """Calls `report` once. The cursor moves only if that returns, and never with `peek`."""

    @abstractmethod
    def skip(self) -> None:
        """Moves the cursor to the end."""

    @abstractmethod
    def begin(self, budget: int = BUDGET) -> None:
        """Fixes where a reader with no cursor starts."""

    @abstractmethod
    def _confirm(self, peeked: Batch, wanted: Wanted) -> None:
        """Moves the cursor past a batch, and no further."""

    @abstractmethod
    def _known_names(self) -> set[str]: ...

    @abstractmethod
    def _ask(self, asked: Inquiry) -> Answer: ...

    @abstractmethod
    def _change_claims(self, request: ClaimRequest) -> ClaimResult: ...

    def _claim(self, given: Iterable[str | os.PathLike[str]], seconds: float) -> ClaimResult:
        from tailroom.claims import ClaimRequest
        from tailroom.join.claims import naming

        paths, warnings = naming.named([os.fspath(each) for each in given], self.file)
        result = self._change_claims(ClaimRequest(self.name, paths, seconds))
        result.warnings += warnings
        return result

    def _peek(self, timeout: float, on_mention: bool) -> tuple[News, Batch]:
        _check_timeout(timeout)
        told: list[Outcome] = []
        self.begin()
        self.deliver(Wanted(on_mention, budget=WHOLE), timeout, told.append, peek=True)
        return News(told[0].reason, self.woken_with(told[0].batch)), told[0].batch


def _check_timeout(timeout: float) -> None:
    if not (isinstance(timeout, int | float) and timeout >= 0):
        raise TailroomError("the timeout is a number of seconds, 0 or more", "usage")

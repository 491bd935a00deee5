"""What one agent's tools do. Its name in a room is fixed when it joins."""

from collections.abc import Callable, Sequence

from tailroom import names
from tailroom.chat import messages, previews
from tailroom.chat.interest import Interest
from tailroom.errors import TailroomError
from tailroom.join.agents.hooks import quote
from tailroom.join.agents.hooks.sessions import LastHook, Session
from tailroom.join.agents.mcp import files as mcp_files
from tailroom.join.agents.runtimes.base import RUNTIMES, Runtime
from tailroom.join.api import opening
from tailroom.join.api.file_room import FileRoom
from tailroom.join.api.room import Wanted
from tailroom.join.attachments import wakes
from tailroom.join.claims import wording
from tailroom.join.inbox import wait
from tailroom.join.inbox.batch import Batch
from tailroom.state import places
from tailroom.state.permissions import Permissions

# Codex cuts a tool's result at about 10,000 tokens.
_BUDGET = 9_000
_RECAP = 5
_CLAIMS_LISTED = 100
_ENDINGS = {
    "END": "END: the room has ended.",
    "REVOKED": "REVOKED: you are no longer allowed in this room.",
}


class Agent:
    def __init__(self, session: Session, runtime: Runtime) -> None:
        self._session, self._runtime = session, runtime
        self._seats: dict[str, str] = {}

    def join(self, room: str, name: str | None) -> str:
        note, is_invite = "", opening.is_invite(room)
        opened = opening.joined(room, None) if is_invite else FileRoom(room, name)
        if is_invite and name and names.seat_of(name) != names.fold(opened.name):
            note = f" The invite is for that name, not for {name}."
        elif is_invite and name:
            opened = FileRoom(opened.file, name)
        chat, name = opened.file, opened.name
        if names.seat_of(name) == names.OWNER:
            raise TailroomError(f"{name} is the person's name; join under your own", "bad_name")
        Permissions(chat).check_is_own(name)
        opened.begin(_BUDGET)
        seats = self._all_seats()
        seats.pop(chat, None)
        self._seats = seats | {chat: name}
        self._session.bind(self._seats, self._runtime.name)
        return (
            f"You are {name} in {chat}.{note} Call `read` to catch up, and `say` to post. "
            f"{self._how_woken(name)}"
        )

    def _how_woken(self, name: str) -> str:
        """Hooks that are set up, trusted and loaded have run by now, at the start of the turn."""
        last = LastHook.above(self._runtime)
        if last and last.idle_route:
            return f"@{name} wakes you, so you can just end your turn."
        wait = "Nothing wakes you once you stop, so call `wait` to hear replies."
        if last:
            return wait
        runtime = self._runtime.name if self._runtime.name in RUNTIMES else "RUNTIME"
        return (
            f"{wait} No tailroom hook has run here; your user can add them with "
            f"`tailroom setup {runtime}`."
        )

    def seat(self, room: str | None) -> FileRoom:
        """The room that `room` means, by default the one joined last, under the name there."""
        seats = self._all_seats()
        chat = FileRoom(room).file if room else next(reversed(seats), None)
        if chat is None or chat not in seats:
            raise TailroomError("you have not joined that room; call `join` first", "not_joined")
        return FileRoom(chat, seats[chat])

    def get(self, message_id: int | str, start: int, room: str | None) -> str:
        """A long message comes in parts, from the character `start`."""
        seat = self.seat(room)
        Permissions(seat.file).check_admits(seat.name)
        message, failed = seat.get(message_id), []
        try:
            seat.fetch(message)
        except TailroomError as error:
            failed = [quote.quoted(str(error))]
        paths = ["Attached, on this machine:", *map(quote.quoted, message.files)]
        return "\n".join([self._shown(message, start), *(paths if message.files else ()), *failed])

    def _shown(self, message: messages.Message, start: int) -> str:
        text, end = messages.transcript([message]), start + _BUDGET
        rest = [f"More follows: `get` {message.id}, start={end}"] if len(text) > end else []
        return "\n".join([quote.CAUTION, quote.quoted(text[start:end]), *rest])

    def say(
        self, text: str, reply_to: int | str | None, attach: Sequence[str], room: str | None
    ) -> str:
        seat = self.seat(room)
        mcp_files.refuse_hidden(attach)
        receipt = seat.say(text, reply_to, attach)
        warnings = [f"Warning: {each}" for each in receipt.warnings]
        return "\n".join([f"Posted as {seat.name}. {receipt.summary}".strip(), *warnings])

    def ask(
        self,
        text: str,
        timeout: float,
        attach: Sequence[str],
        room: str | None,
        is_wanted: Callable[[], bool],
    ) -> str:
        warnings: list[str] = []
        seat = self.seat(room)
        mcp_files.refuse_hidden(attach)
        answer = seat.ask(
            text, timeout, attach=attach, on_warning=warnings.append, is_wanted=is_wanted
        )
        said = [answer.summary]
        if found := answer.message:
            shown = self._shown(previews.if_long(found, seat.file, most=_BUDGET), 0)
            said = [shown, *wakes.notes([found], seat.file)]
        return "\n".join([*said, *(f"Warning: {each}" for each in warnings)])

    def claim(self, paths: list[str], minutes: float, room: str | None) -> str:
        seat = self.seat(room)
        if minutes == 0:
            said = wording.of_release(result := seat.release(*paths))
        elif paths:
            said = wording.of_claim(result := seat.claim(*paths, seconds=60 * minutes))
        else:
            said = wording.held(seat.claims(), _CLAIMS_LISTED) or wording.NO_CLAIMS
        warnings = result.warnings if paths or minutes == 0 else seat.claims_warnings()
        return "\n".join([said, *(f"Warning: {each}" for each in warnings)])

    def read(self, n: int | None, room: str | None) -> str:
        seat = self.seat(room)
        Permissions(seat.file).check_admits(seat.name)
        if n is not None:
            return _history(seat, n)
        return self.take(seat, False) or f"Nothing new. The latest:\n{_history(seat, _RECAP)}"

    def take(
        self,
        seat: FileRoom,
        on_mention: bool,
        files: Callable[[str, Batch], list[str]] = quote.files,
    ) -> str:
        """What is waiting, if it is worth waking for. It then counts as delivered."""
        said: list[str] = []

        def report(outcome: wait.Outcome) -> None:
            if outcome.batch.content:
                said.extend([quote.CAUTION, quote.quoted(outcome.batch.content)])
                said.extend(files(seat.file, outcome.batch))
                said.extend(quote.questions(seat.name, outcome.batch))
                said.extend(quote.counts(outcome.batch))
            if outcome.reason in _ENDINGS:
                said.append(_ENDINGS[outcome.reason])

        seat.deliver(Wanted(on_mention, budget=_BUDGET), 0, report, peek=False)
        return "\n".join(said)

    def _all_seats(self) -> dict[str, str]:
        """A resumed session has joined before, and its shell can join too."""
        self._seats = {places.moved_to(chat): name for chat, name in self._seats.items()}
        return self._session.seats_or_empty() | self._seats


def _history(room: FileRoom, count: int) -> str:
    spots, chat = Interest(room.name).spots, room.file
    found = [previews.if_long(each, chat, spots, _BUDGET) for each in room.read(count)]
    text = "\n".join(f"#{each.id} {messages.transcript([each])}" for each in found)
    files = wakes.notes(room.with_files(found, is_urgent=True), room.file)
    cut = [f"Only the end fits here; the rest is in {room.file}."] if len(text) > _BUDGET else []
    return "\n".join([quote.CAUTION, quote.quoted(text[-_BUDGET:]), *cut, *files])

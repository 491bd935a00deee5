"""What one agent's tools do. Its name in a room is fixed when it joins."""

from tailroom import names
from tailroom.chat import messages
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.agents.hooks import quote
from tailroom.join.agents.hooks.sessions import LastHook, Session
from tailroom.join.agents.runtimes.base import RUNTIMES, Runtime
from tailroom.join.inbox import wait
from tailroom.join.inbox.batch import Interest
from tailroom.join.inbox.inbox import Inbox
from tailroom.join.room import joining
from tailroom.join.room.posting import post
from tailroom.state import room_record
from tailroom.state.permissions import Permissions

# Codex cuts a tool's result at about 10,000 tokens.
_BUDGET = 9_000
_RECAP = 5
_ENDINGS = {
    "END": "END: the room has ended.",
    "REVOKED": "REVOKED: you are no longer allowed in this room.",
}


class Agent:
    def __init__(self, session: Session, runtime: Runtime) -> None:
        self._session, self._runtime = session, runtime
        self._seats: dict[str, str] = {}

    def join(self, room: str, name: str | None) -> str:
        note = ""
        if room.strip().startswith("tr1_"):
            joined = joining.join(room)
            chat, seat = joined.file, joined.name
            if name and names.seat_of(name) != names.fold(seat):
                name, note = None, f" The invite is for that name, not for {name}."
            name = name or seat
        else:
            chat = room_record.resolve(room)
        permissions = Permissions(chat)
        name = permissions.name(name)
        if names.seat_of(name) == names.OWNER:
            raise TailroomError(f"{name} is the person's name; join under your own", "bad_name")
        permissions.check_is_own(name)
        Inbox(chat, Interest(name), _BUDGET).begin()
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

    def seat(self, room: str | None) -> tuple[str, str]:
        """The chat that `room` means, by default the one joined last, and the name there."""
        seats = self._all_seats()
        chat = room_record.resolve(room) if room else next(reversed(seats), None)
        if chat is None or chat not in seats:
            raise TailroomError("you have not joined that room; call `join` first", "not_joined")
        return chat, seats[chat]

    def say(self, text: str, room: str | None) -> str:
        chat, name = self.seat(room)
        warnings = post(Permissions(chat), name, text)
        return "\n".join([f"Posted as {name}.", *(f"Warning: {each}" for each in warnings)])

    def read(self, n: int | None, room: str | None) -> str:
        chat, name = self.seat(room)
        Permissions(chat).check_admits(name)
        if n is not None:
            return _history(chat, n)
        return self.take(chat, name, False) or f"Nothing new. The latest:\n{_history(chat, _RECAP)}"

    def take(self, chat: str, name: str, on_mention: bool) -> str:
        """What is waiting, if it is worth waking for. It then counts as delivered."""
        said: list[str] = []

        def report(outcome: wait.Outcome) -> None:
            if outcome.batch.content:
                said.extend([quote.CAUTION, quote.quoted(outcome.batch.content)])
                said.extend(quote.counts(outcome.batch))
            if outcome.reason in _ENDINGS:
                said.append(_ENDINGS[outcome.reason])

        wait.wait(Inbox(chat, Interest(name, on_mention), _BUDGET), 0, report)
        return "\n".join(said)

    def _all_seats(self) -> dict[str, str]:
        """A resumed session has joined before, and its shell can join too."""
        return self._session.seats_or_empty() | self._seats


def _history(chat: str, count: int) -> str:
    with ChatFile(chat) as file:
        text = messages.transcript(file.last_messages(count))
    cut = [f"Only the end fits here; the rest is in {chat}."] if len(text) > _BUDGET else []
    return "\n".join([quote.CAUTION, quote.quoted(text[-_BUDGET:]), *cut])

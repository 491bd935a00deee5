"""The state of a moderated room, from its messages. No I/O."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from tailroom import names
from tailroom.chat import claim_lines
from tailroom.chat.grammar import CLOSED
from tailroom.chat.messages import Message
from tailroom.join.moderated import preamble

_RESOLVED = re.compile(r"resolved:\s*(.*)", re.IGNORECASE | re.DOTALL)
# Not `ack?`, and not `acknowledging that ...`.
_ACK = re.compile(r"(?:@\S+\s+)*(?:✓ )?ack(?![\w?-])", re.IGNORECASE)
_LEAVING = re.compile(r"leaving\s*(?:[,.:;—–-]|$)", re.IGNORECASE)
_SIGNED = re.compile(rf"\s*\[({preamble.INITIAL})\] *")
_EXPECTING = re.compile(rf"expecting ({preamble.INITIAL}) = ({names.NAME})")
_ADDRESSED = re.compile(rf"(?:^|[.?!]\s+)({names.NAME})(?: [—–-]|[,:]) ", re.MULTILINE)


@dataclass
class Floor:
    moderator: str | None = None
    agents: list[str] = field(default_factory=list)
    # None while anyone but the last speaker may go next.
    floor: str | None = None
    last_speaker: str | None = None
    quiet: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    resolution: str | None = None
    missing_acks: list[str] = field(default_factory=list)
    closed: bool = False


class Minutes:
    """Takes a room's messages in order. `roster` maps initials to names."""

    def __init__(self, roster: dict[str, str]) -> None:
        self._state = Floor()
        self._aliases: dict[str, str] = {}
        self._acked: set[str] = set()
        self._spoke_at: dict[str, int] = {}
        self._count = 0
        for initial, name in roster.items():
            self._seat(name, initial)

    def take(self, messages: Iterable[Message]) -> None:
        state = self._state
        for message in messages:
            is_talk = message.author != names.NOTICE_AUTHOR and not claim_lines.is_one(
                message.lines
            )
            if message.header and is_talk:
                for turn in self._turns(message, message.header.author):
                    self._hear(turn, message.header.author, message.header.is_person)
            if any(line.text.strip() == CLOSED and not line.attached for line in message.lines):
                state.closed = True

    def state(self, is_still: bool) -> Floor:
        """`is_still` says that the room has been silent for a long time."""
        state = self._state
        present = [name for name in state.agents if name not in state.left]
        if state.resolution is not None:
            state.missing_acks = [name for name in state.agents if name not in self._acked]
        awaited = [state.floor, *state.missing_acks] if is_still else []
        # Two rounds of the room have gone by without a word from them.
        long_ago = self._count - 2 * max(2, len(present))
        state.quiet = [
            name
            for name in ([] if state.closed else present)
            if name in awaited or self._spoke_at.get(name, long_ago) <= long_ago
        ]
        return state

    def _seat(self, name: str, initial: str = "") -> str:
        state = self._state
        seated = self._aliases.get(names.seat_of(name)) or self._aliases.get(initial.lower())
        if seated is None:
            seated = name
            state.agents.append(name)
            state.moderator = state.moderator or name
        self._aliases |= dict.fromkeys(filter(None, (names.seat_of(name), initial.lower())), seated)
        return seated

    def _turns(self, message: Message, author: str) -> list[Message]:
        """A guest's `[C] ack` arrives indented by four under its name, perhaps after others."""
        turns = [Message(message.lines[0])]
        for line in message.lines[1:]:
            is_post = line.text.startswith("    [") and not line.code
            if is_post and self._unsigned(line.text, author) != line.text and turns[-1].text:
                turns.append(Message(line))
            else:
                turns[-1].lines.append(line)
        return turns

    def _unsigned(self, text: str, author: str) -> str:
        """The text after a leading initial, unless that is another member's."""
        signed, own = _SIGNED.match(text), self._aliases.get(names.seat_of(author))
        is_own = signed and self._aliases.get(signed[1].lower(), own) == own
        return text[signed.end() :] if signed and is_own else text

    def _hear(self, message: Message, author: str, is_person: bool) -> None:
        state, text = self._state, self._unsigned(message.text, author)
        is_operator = is_person or names.fold(author) == names.OWNER
        speaker = author if is_operator else self._seat(author)
        self._count += 1
        self._spoke_at[speaker] = self._count
        state.left = [name for name in state.left if name != speaker]
        if (resolved := _RESOLVED.match(text)) and (is_operator or speaker == state.moderator):
            state.resolution = " ".join(resolved[1].removesuffix(CLOSED).split())
            self._acked = {speaker}
        elif _ACK.match(text):
            self._acked.add(speaker)
        elif _LEAVING.match(text) and not is_operator:
            state.left.append(speaker)
        elif is_operator and (expected := _EXPECTING.match(text)):
            self._seat(expected[2], expected[1])
        others = [name for name in state.agents if name != speaker and name not in state.left]
        called = _ADDRESSED.findall(text)
        called += [name for line in message.lines for name, _ in line.mentions()]
        handed = [self._aliases.get(names.seat_of(name)) for name in called]
        choices = [name for name in handed if name in others]
        state.floor = choices[-1] if choices else others[0] if len(others) == 1 else None
        state.last_speaker = speaker

"""Taking a room's new mentions of a name, each once, for that name's destinations."""

import contextlib

from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.position import Position
from tailroom.join.attention.scan import MAX_NEEDS, MAX_TEXT
from tailroom.join.attention.standing import Standing
from tailroom.join.history import lookup
from tailroom.state.notify_files import COMMAND, Destination, Mention, Unsent
from tailroom.state.permissions import Permissions
from tailroom.state.room_record import Record


def position(record: Record, name: str) -> Position:
    """How far mentions have been taken. A sub-room that opens later is taken from its start."""
    return Position(record.file, name, "notify", from_now=not record.parent)


def collect(record: Record, name: str, destinations: list[Destination]) -> bool:
    """Whether there were any."""
    taken: list[Mention] = []

    def take(standing: Standing) -> None:
        taken.extend(
            Mention(id=n.id, offset=n.offset, author=n.author, text=n.text, question=n.is_question)
            for n in standing.needs
            if standing.is_unread(n.line)
        )
        for destination in destinations if taken and Permissions(record.file).admits(name) else ():
            given = [_whole(record, m) for m in taken] if destination.kind == COMMAND else taken
            with Unsent(record.file, destination).changing() as unsent:
                unsent += [each for each in given if each not in unsent]
                del unsent[:-MAX_NEEDS]

    so_far = position(record, name)
    if so_far.look().stretches:
        so_far.clear(take)
    return bool(taken)


def _whole(record: Record, mention: Mention) -> Mention:
    """A position keeps only the start of a long text, which must do if the message has gone."""
    if len(mention["text"]) == MAX_TEXT:
        with contextlib.suppress(TailroomError), ChatFile(record.file) as file:
            return {**mention, "text": lookup.by_key(file, mention["id"]).text}
    return mention

"""What has become of a person's messages in this machine's file. It asks the relay, and blocks."""

from tailroom.chat.messages import Message
from tailroom.join.api.file_room import FileRoom
from tailroom.join.room import posting
from tailroom.relay.web.calls import Delivery
from tailroom.state.permissions import Permissions


def of(chat: str, me: str, found: list[Message], queued: list[bool]) -> list[Delivery]:
    room, permissions = FileRoom(chat, me), Permissions(chat)

    def told(message: Message, given: list[str], is_queued: bool) -> Delivery:
        states = posting.states_of(permissions, me, message.raw, is_queued)
        return Delivery.of(me, given, states, is_queued)

    return list(map(told, found, room.given_to(room.numbered(found)), queued))

"""Chat rooms that are plain markdown files. docs/reference/python.md describes these names."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.chat.attachments import Attachment
    from tailroom.chat.messages import Message
    from tailroom.claims import Claim, ClaimResult
    from tailroom.errors import TailroomError
    from tailroom.join.api.answer import Answer
    from tailroom.join.api.opening import open_room
    from tailroom.join.api.room import News, Room
    from tailroom.join.presence.members import MemberStatus
    from tailroom.join.room.receipts import Receipt
else:

    def __getattr__(name):
        """Imports on first use, since every command imports this package."""
        if name not in _MODULES:
            raise AttributeError(f"module 'tailroom' has no attribute {name!r}")
        return getattr(__import__(f"tailroom.{_MODULES[name]}", fromlist=[name]), name)


__all__ = [
    "Answer",
    "Attachment",
    "Claim",
    "ClaimResult",
    "MemberStatus",
    "Message",
    "News",
    "Receipt",
    "Room",
    "TailroomError",
    "open_room",
]
_MODULES = {
    "Answer": "join.api.answer",
    "Attachment": "chat.attachments",
    "Claim": "claims",
    "ClaimResult": "claims",
    "MemberStatus": "join.presence.members",
    "Message": "chat.messages",
    "News": "join.api.room",
    "Receipt": "join.room.receipts",
    "Room": "join.api.room",
    "TailroomError": "errors",
    "open_room": "join.api.opening",
}

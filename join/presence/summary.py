"""What `who` gives, on the command line and over MCP."""

from dataclasses import asdict

from tailroom.join.api.room import Room
from tailroom.join.moderated.reading import floor_of


class Summary:
    def __init__(self, room: Room) -> None:
        self.file, self.members = room.file, room.members()
        self.floor = floor_of(room.file) if room.file else None

    def to_json(self) -> dict[str, object]:
        found: dict[str, object] = {"file": self.file, "members": list(map(asdict, self.members))}
        return found | {"moderated": asdict(self.floor)} if self.floor else found

"""What is used here of the HTTP API's answers. msgspec would slow a job's every command."""

from types import GenericAlias, UnionType

from tailroom.errors import TailroomError


class RelayJson:
    """Each annotated field is checked, and one with a default may be missing."""

    def __init__(self, found: dict[str, object]) -> None:
        self.json = found
        for name, shape in type(self).__annotations__.items():
            if name in found or not hasattr(self, name):
                setattr(self, name, _checked(found.get(name), shape, name))


def _checked(value: object, shape: type | GenericAlias | UnionType, name: str) -> object:
    if isinstance(shape, UnionType):
        return None if value is None else _checked(value, shape.__args__[0], name)
    if isinstance(shape, GenericAlias):
        if shape.__origin__ is list and isinstance(value, list):
            return [_checked(each, shape.__args__[0], name) for each in value]
        if shape.__origin__ is dict and isinstance(value, dict):
            return {key: _checked(each, shape.__args__[1], name) for key, each in value.items()}
    elif issubclass(shape, RelayJson) and isinstance(value, dict):
        return shape(value)
    elif isinstance(value, int | float if shape is float else shape):
        return value
    raise TailroomError(
        f"the relay's answer has no valid {name!r}; upgrade tailroom on both sides", "bad_frame"
    )


class RoomJson(RelayJson):
    seat: str
    owner: str
    ended: bool
    head: int
    since: int = 0


class MessageJson(RelayJson):
    id: int
    author: str | None
    raw: str = ""
    header: str = ""
    edited: bool = False
    continues: int = 0
    edits: int = 0
    mentioned_before: list[str] | None = None
    tag: str = ""
    delivery: dict[str, str] | None = None


class PageJson(RelayJson):
    messages: list[MessageJson]
    has_more: bool
    next_after: int
    ended: bool = False
    header: str = ""


class PlaceJson(RelayJson):
    after: int
    early: list[str] | None = None


class AnswerJson(RelayJson):
    answer: MessageJson | None
    ended: bool = False


class GivenJson(RelayJson):
    given: dict[str, list[int]]


class ReceiptJson(RelayJson):
    given_to: list[str]
    delivery: dict[str, str]


class SeatJson(RelayJson):
    name: str
    guest: bool
    human: bool
    allowed: bool
    online: bool
    read_only: bool


class SeatsJson(RelayJson):
    members: list[SeatJson]


class ClaimJson(RelayJson):
    path: str
    holder: str
    seconds_left: float


class ClaimsJson(RelayJson):
    claims: list[ClaimJson]
    status: str = ""


class UploadJson(RelayJson):
    size: int
    is_whole: bool = False

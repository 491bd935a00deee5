"""A room's header and time zone, as they stand among its settings."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tailroom.chat import grammar
from tailroom.errors import TailroomError
from tailroom.state.room_style import Style

Zone = tuple[
    Annotated[str, Meta(pattern=r"^[\w+:-]{0,16}\Z")], Annotated[int, Meta(gt=-86400, lt=86400)]
]


class _Settings(Struct):
    header: str | None = None
    zone: Zone | None = None


def read(settings: Mapping[str, object]) -> Style:
    """Raises if they are not valid."""
    try:
        found = msgspec.convert(settings, _Settings)
    except msgspec.ValidationError as error:
        raise TailroomError(f"the room's settings are not valid: {error}", "bad_request") from None
    grammar.of(found.header or "")
    return Style(found.header or "", found.zone)


def of(style: Style) -> dict[str, object]:
    return {"header": style.header or None, "zone": style.zone and list(style.zone)}

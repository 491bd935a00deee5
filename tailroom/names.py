"""Names of members and of rooms."""

from __future__ import annotations

import itertools
import os
import re

from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

NAME = r"[A-Za-z][A-Za-z0-9_-]{0,63}"
# With the number of an instance, as in `ann#2`.
AUTHOR = NAME + r"(#\d{1,9})?"
OWNER = "human"
NOTICE_AUTHOR = "tailroom"
EVERYONE = "all"
_LABEL_BYTES = 64


def checked(name: str, instance: bool = False) -> str:
    """`name`, if a member can have it. With `instance`, `ann#2` passes too."""
    if not re.fullmatch(AUTHOR if instance else NAME, name):
        raise TailroomError(
            f"{name[:80]!r} is not a name: use A-Z or a-z, then up to 63 of those, digits, - or _",
            "bad_name",
        )
    if seat_of(name) in (NOTICE_AUTHOR, EVERYONE):
        raise TailroomError(f"the name {name!r} is reserved; choose another", "bad_name")
    return name


def fold(name: str) -> str:
    """The form in which two spellings of one author are equal: `Build Bot` is `build-bot`."""
    return OWNER if name == "OP" else name.lower().replace(" ", "-")


def stem(folded: str) -> str:
    """What every spelling of a name holds, in some letter case."""
    return folded.partition("-")[0]


def seat_of(name: str) -> str:
    """The member behind a name: `Ann#2` is `ann`."""
    base, _, instance = name.partition("#")
    return fold(base if instance.isdigit() else name)


def from_environment() -> str | None:
    if name := os.environ.get("BIRDCHAT_AGENT"):
        return name
    if label := os.environ.get("ENVOAK_AGENT_LABEL"):
        return drop_machine(label)
    return None


def drop_machine(label: str) -> str:
    """`ann-m2` is `ann`, and `ann-m2-2` is `ann#2`."""
    parts = label.split("-")
    if len(parts) > 2 and parts[-1].isdigit():
        return f"{'-'.join(parts[:-2])}#{parts[-1]}"
    return "-".join(parts[:-1]) or label


def sub_id(parent: str, label: str) -> str:
    """A sub-room's id among other rooms. Within its parent, the label is enough."""
    return f"{parent}-{label}"


def safe_label(text: str) -> str:
    """A room id that is harmless as a file name, a shell word and a URL segment."""
    words = re.sub(r"[^\w-]+", "-", text).strip("-_")
    return words.encode()[:_LABEL_BYTES].decode(errors="ignore").rstrip("-_") or "room"


def variants(label: str) -> Iterator[str]:
    """`plan`, `plan-2`, `plan-3` and so on, for when a name is taken."""
    return (label if number == 1 else f"{label}-{number}" for number in itertools.count(1))


def without_markup(mentioned: str) -> str:
    """`bob` from `bob_`, as in `_@bob_`, and from `bob--please`."""
    return mentioned.partition("--")[0].rstrip("_-")

"""`FILE.subs.json`, the list of a chat's sub-rooms. Other tools and machines write it too."""

from __future__ import annotations

import json
import os

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.platform import real_paths
from tailroom.state import paths, room_record, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import TypedDict

    class Subroom(TypedDict, total=False):
        """`load` always gives the first four. Keys that other tools add are kept."""

        id: str
        file: str
        topic: str
        status: str
        participants: list[str]
        openedAt: str
        openedBy: str
        closedAt: str

    class _SubsJson(TypedDict):
        subs: list[Subroom]


INFIX = "_sub_"
MAX_TOPIC = 80
_MAX_LABEL = 48
# The most that a relay lists for one room. The oldest closed ones make way for new ones.
MAX_LISTED = 100


def checked_topic(typed: str) -> str:
    topic = " ".join(typed.split())
    if not 0 < len(topic) <= MAX_TOPIC or not topic.isprintable():
        raise TailroomError(
            f"give the sub-room a topic of 1 to {MAX_TOPIC} printable characters", "bad_topic"
        )
    return topic


def labels_for(topic: str) -> Iterator[str]:
    """Best first, without end."""
    return names.variants(names.safe_label(topic.lower()[:_MAX_LABEL]))


def opening_words(label: str, topic: str) -> str:
    """What the parent is told."""
    return f"opened [[sub:{label}]]" + ("" if topic == label else f": {topic}")


def closing_words(label: str, summary: str) -> str:
    return f"closed [[sub:{label}]]" + (f": {summary}" if summary.strip() else "")


def list_path(chat: str) -> str:
    return chat + ".subs.json"


def load(chat: str) -> list[Subroom]:
    """The entries, oldest first. Each file is beside the chat, wherever its writer had it."""
    found: list[Subroom] = []
    for entry in _read(chat)["subs"]:
        file = _beside(chat, entry)
        status = "closed" if access_list.has_ended(file) else entry.get("status", "active")
        found.append({"topic": entry["id"]} | entry | {"file": file, "status": status})
    return found


def note(chat: str, entry: Subroom) -> None:
    """Adds an entry, or updates the one with its id."""
    with sandbox.lock(chat, paths.subroom_list_lock(chat)):
        data = _read(chat)
        listed = next((each for each in data["subs"] if each["id"] == entry["id"]), None)
        if listed is None:
            data["subs"].append(entry)
        else:
            listed |= entry
        real_paths.replace(list_path(chat), (json.dumps(data, indent=2) + "\n").encode(), 0o666)


def rename(chat: str, new_paths: dict[str, str]) -> None:
    """Only a new name is written, since a list's folders are not used."""
    by_name = {os.path.basename(old): new for old, new in new_paths.items()}
    for entry in load(chat):
        if (new := by_name.get(os.path.basename(entry["file"]), entry["file"])) != entry["file"]:
            note(chat, {"id": entry["id"], "file": new})


def parent_of(chat: str, record: room_record.Record | None = None) -> str | None:
    """The chat whose sub-room this is, by its record or else by the lists beside it."""
    if (record := record or room_record.load(chat)) and record.parent:
        return record.parent
    base, suffix = os.path.splitext(chat)
    while INFIX in os.path.basename(base):
        base = base.rpartition(INFIX)[0]
        if any(entry["file"] == chat for entry in load(base + suffix)):
            return base + suffix
    return None


def _read(chat: str) -> _SubsJson:
    try:
        with open(list_path(chat), "rb", opener=real_paths.open_regular) as file:
            data: _SubsJson = json.load(file)
        for entry in data["subs"]:
            if not (isinstance(entry["id"], str) and isinstance(entry["file"], str)):
                raise ValueError('"id" and "file" must be text')
    except FileNotFoundError:
        return {"subs": []}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise TailroomError(
            f"the list of sub-rooms {list_path(chat)} is damaged ({error}); mend or delete it",
            "damaged_subs",
        ) from None
    closed = [each for each in data["subs"] if "closedAt" in each or each.get("status") == "closed"]
    unmarked = [each for each in closed if not access_list.has_ended(_beside(chat, each))]
    from tailroom.files import git

    # A list that git checked out closes nothing.
    if unmarked and git.has_written(list_path(chat)):
        for entry in unmarked:
            entry.pop("closedAt", None)
            entry["status"] = "active"
    return data


def _beside(chat: str, entry: Subroom) -> str:
    return os.path.join(os.path.dirname(chat), os.path.basename(entry["file"]))

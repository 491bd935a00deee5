"""Opening, finding and closing sub-rooms."""

from __future__ import annotations

import time

from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import access_list, subroom_list
from tailroom.join.room import posting
from tailroom.join.subrooms import files
from tailroom.state import room_record
from tailroom.state.permissions import Permissions


def listed(chat: str) -> list[subroom_list.Subroom]:
    """The sub-rooms of a room, or of a sub-room's parent."""
    return subroom_list.load(subroom_list.parent_of(chat) or chat)


def find(chat: str, topic: str) -> subroom_list.Subroom:
    """By id, else the latest on that topic."""
    entries = listed(chat)
    found = [each for each in entries if each["id"] == topic] or _on_topic(entries, topic)
    if not found:
        known = ", ".join(each["id"] for each in entries) or "none"
        raise TailroomError(f"there is no sub-room {topic!r} (sub-rooms: {known})", "unknown_sub")
    return found[-1]


def open_sub(chat: str, name: str, topic: str) -> tuple[subroom_list.Subroom, list[str]]:
    """Opens a sub-room, unless one is open on that topic. Also returns warnings."""
    parent = Permissions(subroom_list.parent_of(chat) or chat)
    parent.check_may_post(name)
    topic = subroom_list.checked_topic(topic)
    entries = subroom_list.load(parent.chat)
    active = [each for each in entries if each["status"] != "closed"]
    if same := _on_topic(active, topic):
        return same[-1], [f"{same[-1]['id']} was already open"]
    if len(active) >= subroom_list.MAX_LISTED:
        raise TailroomError(
            f"{subroom_list.MAX_LISTED} sub-rooms are open; close one first", "too_many"
        )
    taken = {*(each["id"] for each in entries), *files.owned(parent.chat, parent.record)}
    label = next(each for each in subroom_list.labels_for(topic) if each not in taken)
    entry: subroom_list.Subroom = {
        "id": label,
        "file": files.ensure(parent.chat, parent.record, label),
        "topic": topic,
        "participants": sorted(parent.known_names() or [name]),
        "openedAt": room_record.timestamp(time.time()),
        "openedBy": name,
        "status": "active",
    }
    subroom_list.note(parent.chat, entry)
    # Announced first, so that whoever the pointer wakes finds the sub-room.
    warnings = _announce(parent)
    return entry, warnings + posting.post(
        parent, name, subroom_list.opening_words(label, topic)
    ).warnings


def close_sub(
    chat: str, name: str, topic: str | None, summary: str
) -> tuple[subroom_list.Subroom, list[str]]:
    """Closes the sub-room on `topic`, or `chat` itself. Also returns warnings."""
    parent = Permissions(subroom_list.parent_of(chat) or chat)
    if topic is None:
        topic = next((each["id"] for each in listed(chat) if each["file"] == chat), None)
    if topic is None:
        raise TailroomError(f"{chat} is not a sub-room; name the one to close", "unknown_sub")
    entry = find(chat, topic)
    if entry["status"] == "closed":
        raise TailroomError(f"{entry['id']} is already closed", "closed")
    said = subroom_list.closing_words(entry["id"], summary)
    warnings = posting.post(parent, name, said).warnings
    entry |= {"status": "closed", "closedAt": room_record.timestamp(time.time())}
    subroom_list.note(parent.chat, entry)
    access_list.mark_ended(entry["file"])
    return entry, warnings + _announce(parent)


def _on_topic(entries: list[subroom_list.Subroom], topic: str) -> list[subroom_list.Subroom]:
    return [each for each in entries if str(each["topic"]).casefold() == topic.casefold()]


def _announce(parent: Permissions) -> list[str]:
    try:
        if parent.record and parent.record.uid:
            control.ask(requests.SyncSubs(), parent.record)
    except TailroomError as error:
        return [f"the other members will learn of this when the relay is next reached: {error}"]
    return []

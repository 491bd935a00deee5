"""Setting where a name's mentions go. The command writes this itself: the background process
takes it from no request, so only who can write the home decides what is run."""

import os

from tailroom import names
from tailroom.bridge.notify import collecting, sending
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.state import notify_files, room_record, sandbox
from tailroom.state.notify_files import COMMAND, DESKTOP, URL, Destination, Unsent
from tailroom.state.permissions import Permissions
from tailroom.state.room_record import Record


def turn_on(record: Record, given: str | None, urls: list[str], command: str | None) -> None:
    """In place of what the name had. With neither URLs nor a command, it is the desktop."""
    sandbox.refuse("changing notifications")
    name = names.fold(Permissions(record.file).own_name(given))
    chosen = [Destination(name, URL, url) for url in dict.fromkeys(urls)]
    chosen += [] if command is None else [Destination(name, COMMAND, command, os.getcwd())]
    for destination in (chosen := chosen or [Destination(name, DESKTOP)]):
        sending.prepare(destination)
    _change(record, _of_others(record, name) + chosen)


def turn_off(record: Record, name: str | None) -> None:
    """With no name, for everyone."""
    sandbox.refuse("changing notifications")
    _change(record, _of_others(record, name) if name else [])


def _of_others(record: Record, name: str) -> list[Destination]:
    own = notify_files.own_destinations(record)
    return [each for each in own if names.fold(each.name) != names.fold(name)]


def _change(record: Record, chosen: list[Destination]) -> None:
    before = [(room, notify_files.destinations(room)) for room in room_record.family(record.file)]
    for room, had in before:
        # What was said until now is not sent.
        for name in {each.name for each in chosen} - {each.name for each in had}:
            collecting.position(room, name).clear()
    notify_files.set_destinations(record.file, chosen)
    if control.is_running(record):
        control.ask(requests.Notify(), record)
    for room, had in before:
        for dropped in set(had) - set(notify_files.destinations(room)):
            Unsent(room.file, dropped).delete()

"""`chat`."""

import gc
from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments
from tailroom.errors import TailroomError
from tailroom.join.api.file_room import FileRoom
from tailroom.state.permissions import Permissions


def chat_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_name(parser)


def chat(args: Namespace) -> int:
    room = FileRoom(args.room, args.name, is_person=True)
    if not arguments.is_person():
        raise TailroomError(
            "the chat needs a terminal; without one, use `tailroom tail` and `tailroom say`",
            "usage",
        )
    Permissions(room.file).check_admits(room.name)
    # Textual's many classes would set off collections that find nothing.
    gc.disable()
    from tailroom.join.tui.app import ChatApp

    app = ChatApp(room.file, room.name)
    gc.freeze()
    gc.enable()
    app.run()
    return app.return_code or 0

"""`chat`."""

import gc
from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments
from tailroom.errors import TailroomError
from tailroom.state import room_record
from tailroom.state.permissions import Permissions


def chat_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_name(parser)


def chat(args: Namespace) -> int:
    permissions = Permissions(room_record.resolve(args.room))
    if not arguments.is_person():
        raise TailroomError(
            "the chat needs a terminal; without one, use `tailroom tail` and `tailroom say`",
            "usage",
        )
    name = permissions.name(args.name, person=True)
    permissions.check_admits(name)
    # Textual's many classes would set off collections that find nothing.
    gc.disable()
    from tailroom.join.tui.app import ChatApp

    app = ChatApp(permissions.chat, name)
    gc.freeze()
    gc.enable()
    app.run()
    return app.return_code or 0

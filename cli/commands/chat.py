"""`chat`."""

import gc
from argparse import ArgumentParser, Namespace

from tailroom import records
from tailroom.cli import arguments
from tailroom.errors import TailroomError
from tailroom.standing import Standing


def chat_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_name(parser)


def chat(args: Namespace) -> int:
    standing = Standing(records.resolve(args.room))
    if not arguments.is_person():
        raise TailroomError(
            "the chat needs a terminal; without one, use `tailroom tail` and `tailroom say`",
            "usage",
        )
    name = standing.name(args.name, person=True)
    standing.check_admits(name)
    # Textual's many classes would set off collections that find nothing.
    gc.disable()
    from tailroom.join.terminal.app import ChatApp

    app = ChatApp(standing.chat, name)
    gc.freeze()
    gc.enable()
    app.run()
    return app.return_code or 0

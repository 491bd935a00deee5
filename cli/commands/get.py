"""`get`."""

import sys
import time
from argparse import ArgumentParser, Namespace

from tailroom.chat.attachments import Attachment
from tailroom.chat.printable import printable
from tailroom.cli import arguments, output
from tailroom.cli.lines import listed
from tailroom.errors import TailroomError
from tailroom.join.api import opening


def get_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument("id", metavar="ID", help="from a wake, or from `tailroom read --ids`")
    parser.add_argument("-o", dest="into", metavar="DIR", help="copy its files to this folder")


def get(args: Namespace) -> int:
    room = opening.existing(args.room)
    message, failure = room.get(args.id), None
    try:
        room.fetch(message, args.into, _ProgressLine().show)
    except TailroomError as error:
        output.fail(failure := error)
    result = {"id": message.id, **listed(message, room), "files": message.files}
    output.report(args, result | ({"error": str(failure)} if failure else {}), "")
    if not args.json:
        # Into a pipe or a file it goes byte for byte, so that a pasted patch applies.
        text = printable(message.text) if sys.stdout.isatty() else message.text
        text = "\n".join([text.removesuffix("\n"), *message.files])
        sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
    return int(failure is not None)


class _ProgressLine:
    """One line that is redrawn on a terminal. Elsewhere it is a line now and then."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._next, self._has_shown = time.monotonic() + (0.2 if self._is_terminal else 1), False

    def show(self, file: Attachment, size: int) -> None:
        is_done = size == file.size
        if self._has_shown if is_done else time.monotonic() >= self._next:
            self._next = time.monotonic() + (0.1 if self._is_terminal else 10)
            self._has_shown = not is_done
            line = f"{file.name}: {100 * size // max(1, file.size)}% of {file.size / 1e6:,.1f} MB"
            end = "\r" if self._is_terminal and not is_done else "\n"
            print(printable(line), end=end, file=sys.stderr, flush=True)

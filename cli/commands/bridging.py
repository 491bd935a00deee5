"""`bridge`."""

import os
import sys
from argparse import ArgumentParser, Namespace

from tailroom import control, names, records
from tailroom.bridge import daemon
from tailroom.errors import TailroomError
from tailroom.records import Record


def bridge_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="the room's id (default: the file's name)"
    )
    parser.add_argument("file", metavar="FILE", help="the chat; with no relay it is only healed")


def bridge(args: Namespace) -> None:
    file = os.path.realpath(os.path.expanduser(args.file))
    record = records.load(file)
    if record and (not record.foreground or control.is_running(record)):
        raise _second_bridge(file)
    if record is None:
        label = names.safe_label(args.id or os.path.splitext(os.path.basename(file))[0])
        record = Record({"file": file, "label": records.free_label(label), "foreground": True})
        record.save()
    print(f"Healing {file}. Ctrl-C stops.", file=sys.stderr, flush=True)
    if not daemon.main(record):
        raise _second_bridge(file)


def _second_bridge(file: str) -> TailroomError:
    return TailroomError(
        f"another bridge already serves {file}, and two on one file would double its lines; "
        "see `tailroom status`",
        "second_bridge",
    )

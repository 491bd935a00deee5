"""`search` and `log`."""

import sys
from argparse import ArgumentParser, Namespace

from tailroom.chat.search import Query
from tailroom.cli import arguments, output
from tailroom.cli.lines import add_whole, listed, print_lines, shortened
from tailroom.join.api.file_room import FileRoom
from tailroom.platform import quoting


def search_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    parser.add_argument(
        "terms",
        nargs="+",
        metavar="TEXT",
        help="each must be in the message, in any letter case; from:NAME names its author",
    )
    arguments.add_count(parser, 100, "the latest so many matches")
    add_whole(parser)


def search(args: Namespace) -> None:
    room = FileRoom(args.room)
    found, has_more = room.search(args.terms, args.n)
    if args.json:
        matches = [listed(message, room) for message in found]
        output.report(args, {"file": room.file, "messages": matches, "has_more": has_more}, "")
        return
    shown = shortened(found, args, Query(args.terms).spots)
    print_lines(line for message in shown for line in message.lines)
    if has_more:
        print(f"These are the last {len(found)} matches; -n shows more.", file=sys.stderr)
    elif not found:
        print("No message matches.", file=sys.stderr)


def log_arguments(parser: ArgumentParser) -> None:
    arguments.add_room(parser)
    arguments.add_count(parser, 10, "how many commits to show")
    parser.add_argument(
        "--last",
        type=arguments.count,
        metavar="N",
        help="give only the last N messages a commit each, and those before them one together",
    )


def log(args: Namespace) -> None:
    from tailroom.join.history.repository import Repository

    repository = Repository(FileRoom(args.room).file)
    repository.update(args.last, _show_progress)
    folder, parts, recent = str(repository.folder), repository.parts(), repository.recent(args.n)
    result = {
        "file": repository.chat,
        "repository": folder,
        "parts": parts,
        "added": repository.added,
        "commits": recent,
    }
    rows = [[each["commit"][:8], each["author"], each["subject"]] for each in recent]
    told = [output.table(rows), f"Messages added: {repository.added:,}. The repository is {folder}"]
    if parts:
        told.append(f"    git -C {quoting.quote(folder)} blame {parts[-1]}")
    output.report(args, result, "\n\n".join(filter(None, told)))


def _show_progress(count: int) -> None:
    if sys.stderr.isatty():
        print(f"{count:,} messages so far (--last N is quicker)", end="\r", file=sys.stderr)

"""`inbox`."""

from argparse import ArgumentParser, Namespace

from tailroom.cli import arguments, output
from tailroom.join import finding
from tailroom.join.attention import rooms
from tailroom.join.attention.standing import Need

_SHOWN, _WIDTH = 20, 100


def inbox_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("room", metavar="ROOM", nargs="?", help="only this one and its sub-rooms")
    arguments.add_name(parser)
    parser.add_argument("--clear", action="store_true", help="mark everything read")


def inbox(args: Namespace) -> None:
    found, problems = rooms.survey(args.name, finding.resolve(args.room) if args.room else None)
    output.warn(*problems)
    if args.clear:
        rooms.mark_read(found)
    waiting = [room for room in found if room.standing.unread or room.standing.needs]
    text = "\n".join(map(_text, sorted(waiting, key=lambda room: not room.standing.needs)))
    output.report(args, {"rooms": list(map(_json, found))}, text or "Nothing is unread.")


def _json(room: rooms.RoomStanding) -> dict[str, object]:
    mentions = [
        {"id": need.id, "author": need.author, "text": need.text, "question": need.is_question}
        for need in room.standing.needs
    ]
    counts = {"unread": room.standing.unread, "mentions": mentions}
    return {"room": room.label, "file": room.chat, "name": room.name, **counts}


def _text(room: rooms.RoomStanding) -> str:
    needs = room.standing.needs
    title = f"{room.label}: {room.standing.unread:,} unread"
    title += f", {len(needs):,} for {room.name}" if needs else ""
    earlier = [f"  ({len(needs) - _SHOWN:,} earlier)"] if len(needs) > _SHOWN else []
    return "\n".join([title, *earlier, *map(_line, needs[-_SHOWN:])])


def _line(need: Need) -> str:
    said = " ".join(need.text.split())
    who = (need.author or "unsigned") + (" asks" if need.is_question else "")
    return f"  {need.id}  {who}: {said if len(said) <= _WIDTH else said[: _WIDTH - 1] + '…'}"

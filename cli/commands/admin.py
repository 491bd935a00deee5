"""`admin`."""

import asyncio
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter

from tailroom.cli import arguments, output
from tailroom.errors import TailroomError
from tailroom.protocol import invites
from tailroom.protocol.rpc import Reply, Request
from tailroom.relay.admin import reaching, requests
from tailroom.relay.limits import MIB
from tailroom.relay.rooms import hosting_keys

# Each action's operands, and what it does.
_ACTIONS = {
    "rooms": ("", "list the rooms"),
    "delete": ("ROOM", "delete a room and its sub-rooms, for good"),
    "seats": ("ROOM", "list a room's seats and open invites"),
    "audit": ("[ROOM]", "print the audit log"),
    "prune": ("TIME", "delete the rooms that have been idle for that long, such as 90d"),
    "revoke": ("ROOM NAME", "revoke a name's seats and invites"),
    "key": ("", "print the relay's own key"),
    "new-key": ("NAME", "make a key, and print it once"),
    "keys": ("", "list the keys"),
    "revoke-key": ("ID", "revoke a key, by id or name, and close its rooms"),
    "backup": ("FILE", "write a backup, while the relay runs or not; - is stdout"),
    "restore": ("FILE", "put a backup in place, while the relay is stopped; - is stdin"),
}


def add_storage(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data", metavar="DIR", help="default: $TAILROOM_DATA, or server/ in the home folder"
    )
    parser.add_argument(
        "--database", metavar="URL", help="postgresql://… (default: $TAILROOM_DATABASE, or SQLite)"
    )


def idle_time(text: str) -> float:
    """Whoever writes a bare 90 means days, and would lose every room."""
    if not (seconds := arguments.duration(text)) or not text[-1].isalpha():
        raise ArgumentTypeError(f"{text!r} needs a unit and must be above 0, as in 90d or 12h")
    return seconds


def admin_arguments(parser: ArgumentParser) -> None:
    rows = [(f"  {name} {operands}", does) for name, (operands, does) in _ACTIONS.items()]
    parser.epilog, parser.formatter_class = (
        f"actions:\n{output.table(rows)}",
        RawDescriptionHelpFormatter,
    )
    parser.add_argument("action", choices=_ACTIONS, metavar="ACTION")
    parser.add_argument("operands", nargs="*", metavar="OPERAND")
    add_storage(parser)
    parser.add_argument("--max-rooms", type=arguments.count, metavar="N", help="for new-key")
    parser.add_argument("--max-mib", type=arguments.count, metavar="N", help="for new-key")
    arguments.add_count(parser, 100, "for audit: the latest so many events")
    parser.add_argument("--since", type=arguments.duration, metavar="TIME", help="for audit")
    parser.add_argument("--dry-run", action="store_true", help="let prune only list the rooms")
    parser.add_argument("--force", action="store_true", help="let restore replace existing rooms")


def admin(args: Namespace) -> None:
    wanted = _ACTIONS[args.action][0]
    if not 0 <= len(wanted.split()) - len(args.operands) <= wanted.count("["):
        raise TailroomError(f"usage: tailroom admin {args.action} {wanted}".strip(), "usage")
    if args.dry_run and args.action != "prune":
        raise TailroomError(f"only prune has a dry run, and {args.action} has none", "usage")
    storage = reaching.storage(args.data, args.database)
    if [args.action, *args.operands] != ["backup", "-"]:
        output.report(args, *asyncio.run(_act(args, *storage)))
    elif args.json or sys.stdout.isatty():
        raise TailroomError(
            "`backup -` writes the relay's private key and chats to stdout; pipe or redirect it, "
            "and leave out --json",
            "usage",
        )
    else:
        from tailroom.relay.admin import backups

        asyncio.run(backups.backup_to(*storage, sys.stdout.buffer))


async def _act(args: Namespace, folder: str, database: str) -> tuple[object, str]:
    async def run(request: Request[Reply]) -> Reply:
        return await reaching.run(folder, database, request)

    match args.action, *args.operands:
        case ["rooms"]:
            return _listing(await run(requests.Rooms()))
        case ["seats", room]:
            return _listing(await run(requests.Seats(room)))
        case ["audit", *room_given]:
            return _listing(await run(requests.Audit(args.n, "".join(room_given), args.since)))
        case ["prune", idle]:
            found, text = _listing(await run(requests.Prune(_idle(idle), args.dry_run)))
            done = "Would delete" if args.dry_run else "Deleted"
            return found, f"{done}:\n{text}" if found["rooms"] else f"No room is idle for {idle}."
        case ["keys"]:
            return _listing(await run(requests.ListKeys()))
        case ["delete", room]:
            return await run(
                requests.DeleteRoom(room)
            ), f"Deleted {room}. Mirrors keep their files."
        case ["revoke", room, name]:
            return await run(requests.Revoke(room, name)), f"{name} is out of {room}."
        case ["revoke-key", wanted]:
            result = await run(requests.RevokeKey(wanted))
            return result, f"Revoked {result['revoked']}. Rooms closed: {result['rooms']}."
        case ["key"]:
            return _key(await run(requests.Key()))
        case ["new-key", name]:
            size = args.max_mib and args.max_mib * MIB
            limits = {"max_rooms": args.max_rooms, "max_bytes": size}
            new = hosting_keys.HostingKey(
                name, **{k: v for k, v in limits.items() if v is not None}
            )
            return _key(await run(requests.Key(new)))
    from tailroom.relay.admin import backups

    given = args.operands[0]
    path = given if given == "-" else os.path.abspath(os.path.expanduser(given))
    if args.action == "backup":
        counts = await backups.backup(folder, database, path)
        note = "It holds the chats and the relay's private key: keep it private."
    else:
        with sys.stdin.buffer if path == "-" else open(path, "rb") as stream:
            counts = await backups.restore(folder, database, stream, args.force)
        note = "Each room admits guests again once its host has reconnected."
    return {"file": path, **counts}, f"Rooms: {counts['rooms']}, lines: {counts['lines']}. {note}"


def _idle(text: str) -> float:
    try:
        return idle_time(text)
    except ArgumentTypeError as error:
        raise TailroomError(str(error), "usage") from None


def _key(made: requests.IssuedKey) -> tuple[object, str]:
    word = invites.encode_key(invites.RelayKey(made.address, made.secret))
    return {"id": made.id, "key": word}, word


def _listing(result: requests.Table) -> tuple[requests.Table, str]:
    return result, "\n\n".join(_table(kind, rows) for kind, rows in result.items())


def _table(kind: str, rows: list[requests.Row]) -> str:
    if not rows:
        return f"No {kind}."
    cells = [[_cell(value) for value in row.values()] for row in rows]
    heads = ["INVITED" if (kind, name) == ("invites", "name") else name.upper() for name in rows[0]]
    return output.table([heads, *cells])


def _cell(value: object) -> str:
    return "yes" if value is True else "-" if value is None or value is False else str(value) or "-"

"""`up`, `down` and `status`."""

from __future__ import annotations

from tailroom.cli import output
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.state import home, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from tailroom.control.requests import RoomStatus


def up_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--foreground", action="store_true", help="stay, as a service manager wants"
    )


def up(args: Namespace) -> None:
    if args.foreground:
        from tailroom.bridge import main

        home.remove(paths.down_marker())
        if not main.run():
            raise TailroomError("the background process is already running; `tailroom down` first")
        return
    control.start()
    pid = control.ping()
    output.report(args, {"pid": pid}, f"Up, as process {pid}.")


def down(args: Namespace) -> None:
    control.stop()
    output.report(args, {"pid": None}, "Down. Rooms catch up after `tailroom up`.")


def status(args: Namespace) -> None:
    from tailroom.join.status import gather

    result = gather()
    is_served = any(room["pending"] is not None for room in result["rooms"])
    idle = "Served by `tailroom bridge`, with no background process." if is_served else "Down."
    idle = "Running, but it does not answer." if control.is_running() else idle
    lines = [f"Running as process {result['pid']}." if result["pid"] else idle]
    if result["rooms"]:
        rows = [["ROOM", "ROLE", "ROUTE", "PENDING", "FILE"], *map(_row, result["rooms"])]
        lines.append(output.table(rows))
    else:
        lines.append("No rooms. Start with `tailroom host FILE` or `tailroom join INVITE`.")
    for room in result["rooms"]:
        lines += [f"{room['room']}: {room['problem']}"] if room["problem"] else []
        lines += [f"{room['room']}: {way}: {why}" for way, why in room.get("failed", {}).items()]
    output.report(args, result, "\n".join([*lines, *result["retiring"], *result["damaged"]]))


def _row(room: RoomStatus) -> list[str]:
    route = room["route"] or ("-" if room["role"] == "local" else "down")
    if room.get("round_trip_ms") is not None:
        route += f" ({room['round_trip_ms']} ms)"
    role = f"{room['role']}, ended" if room["ended"] else room["role"]
    return [
        room["room"],
        role,
        route,
        "?" if room["pending"] is None else str(room["pending"]),
        room["file"],
    ]

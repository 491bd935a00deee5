"""The background process, the relay's certificate, and each room's route."""

import ssl
from collections.abc import Iterator

from tailroom.control import client as control
from tailroom.control.requests import RoomStatus
from tailroom.errors import explain
from tailroom.join import status as home_status
from tailroom.join.doctor import Finding
from tailroom.platform import disk, quoting
from tailroom.platform.quoting import quote
from tailroom.state import paths
from tailroom.state.room_record import Record


def process(status: "home_status.HomeStatus", known: list[Record]) -> Iterator[Finding]:
    if status["pid"]:
        yield Finding("process", True, f"running as {status['pid']}")
    elif control.is_running():
        remedy = f"see {paths.log()}, then `tailroom down; tailroom up`"
        yield Finding("process", False, "it is running, but does not answer", remedy)
    elif any(not record.foreground for record in known):
        yield Finding(
            "process", False, "it is not running, so no room is mirrored", "`tailroom up`"
        )
    else:
        yield Finding("process", True, "not running, and no room needs it")
    for problem in status["retiring"]:
        yield Finding("old copy", False, problem, "start that relay, and `tailroom up`")
    for problem in status["damaged"]:
        path = problem.partition(" is damaged")[0]
        remedy = f"`rm {quote(path)}`, then host the file again, or join with --file and --merge"
        yield Finding("records", False, problem.partition(";")[0], remedy)


def certificate(known: list[Record]) -> Iterator[Finding]:
    if not any(record.has_seats_to_give and not record.relay for record in known):
        return
    path = paths.relay_identity(paths.embedded_relay())
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path)
    except OSError as error:
        remedy = f"`tailroom down; rm -f {quote(path)}; tailroom up`, then invite each guest again"
        yield Finding("certificate", False, f"{path} is not usable: {explain(error)}", remedy)
        return
    if not disk.is_private(path):
        yield Finding(
            "certificate",
            False,
            "others can read the relay's key",
            f"`{quoting.privacy_command(path)}`",
        )
    else:
        yield Finding("certificate", True, "the relay's own, which invites pin")


def route(record: Record, room: RoomStatus) -> Finding:
    problem, file = room["problem"], quote(record.file)
    failures = "".join(f"; {way}: {why}" for way, why in room.get("failed", {}).items())
    if not problem:
        pending = f", {room['pending']} lines pending" if room["pending"] else ""
        return Finding("route", True, f"{room['route'] or 'none: only healed'}{pending}{failures}")
    problem += failures
    rejoin = f"ask the host for a new invite, then `tailroom join INVITE --file {file} --merge`"
    if room["pending"] is None:
        check, remedy = (
            "process",
            f"`tailroom bridge {file}`" if record.foreground else "`tailroom up`",
        )
    elif "not being mirrored" in problem or "storage" in problem:
        check, remedy = "file system", "remove that cause; `tailroom status` shows the room resume"
    elif "restored from a backup" in problem:
        check, remedy = "route", "run `tailroom up` on the machines that it waits for"
    elif record.is_guest and "certificate" in problem:
        check, remedy = "certificate", f"if the host has a new relay, {rejoin}"
    elif record.is_guest and "invite" in problem:
        check, remedy = "seat", rejoin
    elif record.is_guest:
        check, remedy = "route", "have the host run `tailroom doctor`; lines are queued meanwhile"
    else:
        check, remedy = "route", f"remove that cause, then `tailroom host {file}`"
    return Finding(check, False, problem, remedy)

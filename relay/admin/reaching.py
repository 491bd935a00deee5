"""Finding a relay's data, and asking it. While it runs, none of the server need be imported."""

import os

from tailroom.control import client as control
from tailroom.platform import environment, locks
from tailroom.protocol.rpc import Reply, Request
from tailroom.state import home, paths


def storage(folder: str | None, database: str | None) -> tuple[str, str]:
    """The data folder, and the database's URL if it has one, each with its default."""
    folder = folder or os.environ.get("TAILROOM_DATA") or paths.standalone_relay()
    return home.real_path(folder), database or environment.secret("TAILROOM_DATABASE")


async def run(folder: str, database: str, request: Request[Reply]) -> Reply:
    if not locks.is_locked(paths.process_lock(folder)):
        from tailroom.relay.admin import client

        return await client.run(folder, database, request)
    no_answer = (
        f"the relay on {folder} does not answer; try again, or if it is the one that "
        "`tailroom host` starts, run `tailroom down` first"
    )
    return request.parse_reply(control.exchange(folder, request.op(), request.args(), no_answer))

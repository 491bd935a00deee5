"""Through a real PgBouncer."""

import pytest

from tailroom.errors import TailroomError
from tailroom.relay.storage.databases import open_store
from tests.support.homes import arrives
from tests.support.relays import Api, RelayProcess


def test_two_relays_share_a_room_in_session_mode(postgres, machines):
    with postgres.pooled(postgres.new_database(), "session") as url:
        one, other = (RelayProcess(machines(n), env={"TAILROOM_DATABASE": url}) for n in "ab")
        host = machines("host")
        file = one.host(host)
        Api(other.url, Api.invited(host, "chat", "ci").token).post("chat", "through the other")
        arrives(file, "through the other")


async def test_commits_stay_synchronous_whatever_the_default(postgres, tmp_path):
    direct = postgres.new_database()
    postgres.sql(direct, f"ALTER DATABASE {direct.rpartition('/')[2]} SET synchronous_commit = off")
    with postgres.pooled(direct, "session") as url:
        store = await open_store(str(tmp_path), url)
        async with store._pool.connection() as db:
            assert await db.fetchval("SHOW synchronous_commit") == "on"
        await store.close()


async def test_transaction_mode_is_refused(postgres, tmp_path):
    pooled = postgres.pooled(postgres.new_database(), "transaction")
    with pooled as url, pytest.raises(TailroomError, match="session mode"):
        await open_store(str(tmp_path), url)

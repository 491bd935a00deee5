import asyncio
import sys
import traceback

import pytest

from tailroom.errors import TailroomError
from tailroom.relay.storage.databases import open_store
from tests.postgres.cluster import PASSWORD
from tests.support.homes import free_port


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("postgresql://tailroom:SECRET@127.0.0.1:{port}/postgres", "authentication failed"),
        ("postgresql://tailroom:{password}@127.0.0.1:{port}/absent", "does not exist"),
        ("postgresql://tailroom:SECRET@127.0.0.1:{closed}/postgres", "PostgreSQL is running"),
        ("postgresql://tailroom:SECRET/SECRET@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://tailroom:SECRET?SECRET@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://tailroom:SECRET#SECRET@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://tailroom:SECRET@SECRET@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://tailroom:[SECRET]@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://tailroom:SECRET@127.0.0.1:{port}/postgres?sslmode=x", "not valid"),
        ("mysql://tailroom:SECRET@127.0.0.1/postgres", "takes a postgresql://"),
    ],
)
async def test_a_bad_url_is_explained_without_its_password(postgres, tmp_path, url, says):
    url = url.format(port=postgres.port, closed=free_port(), password=PASSWORD)
    with pytest.raises(TailroomError, match=says) as caught:
        await open_store(str(tmp_path), url)
    shown = "".join(traceback.format_exception(caught.value))
    assert "SECRET" not in shown and PASSWORD not in shown


async def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncpg", None)
    with pytest.raises(TailroomError, match=r"pip install '\.\[postgres\]'"):
        await open_store(str(tmp_path), "postgresql://127.0.0.1/tailroom")


async def test_relays_may_start_together_but_not_on_a_newer_format(postgres, tmp_path):
    url = postgres.new_database()
    for store in await asyncio.gather(*(open_store(str(tmp_path), url) for _ in range(4))):
        await store.close()
    postgres.sql(url, "UPDATE tailroom_format SET version = version + 1")
    with pytest.raises(TailroomError, match="newer tailroom"):
        await open_store(str(tmp_path), url)


async def test_a_silent_database_holds_up_no_cancellation(postgres, tmp_path):
    store = await open_store(str(tmp_path), postgres.new_database())
    await asyncio.gather(store.get("a"), store.get("b"))
    with postgres.frozen():
        for call in (store.get("a"), store.update("b", lambda _: b"never")):
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0.1):
                    await call
    assert await store.update("b", lambda old: old) is None
    await store.close()

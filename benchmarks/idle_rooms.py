"""A relay with many rooms that nobody is using"""

import asyncio
import re
import statistics
import time

import uvloop

from benchmarks.kit import megabytes, percentile
from benchmarks.relay import Stage, in_batches
from tailroom import version
from tailroom.protocol import calls, frames, invites, tokens
from tests.support.relays import Api

_METRICS = "a-token-for-the-metrics"
_ROOMS_A_KEY = 1000


async def unloaded(stage):
    """The relay's memory, a moment after its last room has left it."""
    while True:
        with Api(stage.relay.url, _METRICS).open("GET", "/metrics") as answer:
            is_empty = re.search(rb"^tailroom_rooms 0", answer.read(), re.MULTILINE)
        await asyncio.sleep(2)
        if is_empty:
            return megabytes(stage.pid)


def restart(stage):
    stage.relay.stop()
    stage.relay.start()
    stage.pid = stage.relay.process.pid


async def make(stage, key, host):
    await stage.link.call(calls.Create("chat", ".md", "h", key, token=host))
    text = stage.bench.message(size=2000)[12:-1]
    await stage.link.call(calls.Post(text, "first", token=host))


async def attend(stage, hosts):
    """One bridge opens the rooms, and has been sent each one's lines."""
    link = await stage.http.ws_connect(stage.relay.url + frames.PATH, ssl=False)
    await link.send_bytes(frames.encode(frames.Ping(version.PROTOCOL)))
    for host in hosts:
        opening = frames.Open(tokens.room_of(host), [host], frames.LogPlace())
        await link.send_bytes(frames.encode(opening))
        lines = frames.Lines | frames.Packed
        while not isinstance(frame := frames.decode(await link.receive_bytes(timeout=60)), lines):
            assert not isinstance(frame, frames.Close), frame
    return link


async def waking(client, token, label="chat"):
    client.token, start = token, time.perf_counter()
    page = await client.ask(f"/v1/rooms/{label}/messages?before=end&limit=20")
    assert b'"author"' in page
    return 1000 * (time.perf_counter() - start)


async def measure(bench, machines):
    stage = Stage(bench, machines, env={"TAILROOM_METRICS_TOKEN": _METRICS})
    async with stage.held:
        count, home = 1000 if bench.quick else 10_000, machines("host")
        (home.folder / "large.md").write_bytes(bench.chat(bench.large))
        restart(stage)  # A first start also makes a certificate.
        before = await unloaded(stage)
        hosts, links = [tokens.new_host() for _ in range(count)], []
        for start in range(0, count, _ROOMS_A_KEY):
            key = invites.decode_key(stage.relay.admin("new-key", start)["key"]).secret
            await in_batches(make(stage, key, host) for host in hosts[start:][:_ROOMS_A_KEY])
            links.append(await attend(stage, hosts[start:][:_ROOMS_A_KEY]))
        note = f"{megabytes(stage.pid) - before:.0f} MB while a bridge was in each"
        for link in links:
            await link.close()
        name = f"Memory that {count:,} idle rooms add"
        added = await unloaded(stage) - before
        bench.report(f"{name}, after all were active", added, "MB", 20, False, note)

        home.settled(stage.relay.host(home, "large.md"))
        large = Api.invited(home, "large", "reader").token
        home.run("down")
        restart(stage)
        bench.report(f"{name}, after a restart", await unloaded(stage) - before, "MB", 20)

        client = await stage.connect("")
        times = [await waking(client, host) for host in bench.random.sample(hosts, 300)]
        note = f"median {statistics.median(times):.1f} ms"
        name = "An idle room wakes and serves a page"
        bench.report(f"{name}, p99", percentile(times, 0.99), "ms", 50, False, note)
        took = await waking(client, large, "large")
        bench.report(f"{name}, {bench.large:,} lines", took, "ms", 50)


def run(bench):
    with bench.machines() as machines:
        uvloop.run(measure(bench, machines))

"""Racing the candidates for a connection to a relay."""

import asyncio

from tailroom import version
from tailroom.bridge.transport import direct
from tailroom.bridge.transport.types import Candidate, Connection, UnreachableError
from tailroom.mqtt import broker_url
from tailroom.platform.tasks import Tasks
from tailroom.protocol import frames

_STAGGER = 0.1
# However many URLs there are, the last starts by then.
_ALL_STARTED = 0.35
# A broker must not win only because the URLs are a little slow.
_BROKER_HANDICAP = 0.3
_FIRST_PONG = 6.0

_closing = Tasks()


async def dial(address: frames.Address) -> Connection:
    """Raises ConnectionError, saying what each candidate did, or TailroomError for a relay of
    another version."""
    return await race(candidates(address))


def candidates(address: frames.Address) -> list[Candidate]:
    """Best first."""
    found = [
        candidate
        for url in address.urls
        for candidate in direct.candidates(url, address.fingerprint)
    ]
    if address.mqtt:
        found.append(
            Candidate("mqtt", broker_url.shown(address.mqtt), lambda: _through_broker(address))
        )
    return found


def better_than(connection: Connection, address: frames.Address) -> list[Candidate]:
    every = candidates(address)
    names = [candidate.name for candidate in every]
    ahead = every[: names.index(connection.candidate)] if connection.candidate in names else []
    return ahead + ([connection.upgrade] if connection.upgrade else [])


async def _through_broker(address: frames.Address) -> Connection:
    from tailroom.bridge.transport import mqtt

    return await mqtt.connect(address)


async def race(candidates: list[Candidate]) -> Connection:
    """The first that connects. Each starts a moment after the last, or when that has failed."""
    stagger = min(_STAGGER, _ALL_STARTED / max(1, len(candidates) - 1))
    waiting = list(candidates)
    attempts: dict[asyncio.Future[Connection], Candidate] = {}
    winner = None
    try:
        while not winner:
            if waiting:
                attempts[asyncio.ensure_future(_open(waiting[0]))] = waiting[0]
                del waiting[0]
            if not (running := [each for each in attempts if not each.done()]):
                raise UnreachableError(_outcomes(attempts))
            pause = _BROKER_HANDICAP if waiting and waiting[0].route == "mqtt" else stagger
            await asyncio.wait(
                running, timeout=pause if waiting else None, return_when=asyncio.FIRST_COMPLETED
            )
            winner = next(filter(_has_connected, attempts), None)
        connection = winner.result()
        if connection.version != version.PROTOCOL:
            await connection.channel.close()
            raise version.mismatch(version.PROTOCOL, connection.version)
        connection.candidate = attempts[winner].name
        ahead = list(attempts)[: list(attempts).index(winner)]
        connection.failed = _outcomes({each: attempts[each] for each in ahead})
        return connection
    finally:
        for attempt in attempts.keys() - {winner}:
            attempt.add_done_callback(_discard)
            attempt.cancel()


async def _open(candidate: Candidate) -> Connection:
    """Version 1 ignores what it does not know, so nothing else is sent before it has answered."""
    connection = await candidate.open()
    try:
        async with asyncio.timeout(_FIRST_PONG):
            if not connection.version:
                await connection.exchange_versions()
    except BaseException as error:
        await connection.channel.close()
        if isinstance(error, TimeoutError):
            raise ConnectionError("no answer") from None
        raise
    return connection


def _has_connected(attempt: asyncio.Future[Connection]) -> bool:
    return attempt.done() and not attempt.cancelled() and not attempt.exception()


def _discard(attempt: asyncio.Future[Connection]) -> None:
    if _has_connected(attempt):
        _closing.start(attempt.result().channel.close())


def _outcomes(attempts: dict[asyncio.Future[Connection], Candidate]) -> dict[str, str]:
    said: dict[str, list[str]] = {}
    for attempt, candidate in attempts.items():
        why = attempt.exception() if attempt.done() else "no answer"
        said.setdefault(candidate.route, []).append(f"{candidate.name}: {why}")
    return {route: "; ".join(each) for route, each in said.items()}

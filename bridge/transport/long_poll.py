"""A byte stream over plain HTTP requests, each of which ends, so that no proxy can hold it back."""

import asyncio
import contextlib
import itertools
import time

import aiohttp

from tailroom.platform.tasks import Tasks
from tailroom.protocol.channels import POLL_HEADER, POLL_PATH, BodyBuffer, Stream
from tailroom.protocol.pace import Pace


async def connect(http: aiohttp.ClientSession, base: str) -> Stream:
    """The stream owns the session."""
    try:
        async with http.post(base + POLL_PATH, allow_redirects=False) as response:
            response.raise_for_status()
            if POLL_HEADER not in response.headers:
                raise ConnectionError("it is not a tailroom relay")
            return _Polling(http, base + POLL_PATH, response.headers[POLL_HEADER])
    except BaseException:
        await http.close()
        raise


class _Polling:
    def __init__(self, http: aiohttp.ClientSession, url: str, name: str) -> None:
        self._http, self._url, self._headers = http, url, {POLL_HEADER: name}
        self._up, self._down = BodyBuffer(), BodyBuffer()
        self._tasks = Tasks()
        self._tasks.start(self._carry())

    async def write(self, data: bytes) -> None:
        await self._up.put(data)

    async def read(self) -> bytes:
        return await self._down.take()

    async def close(self) -> None:
        try:
            await self._tasks.stop()
            with contextlib.suppress(aiohttp.ClientError, OSError):
                async with asyncio.timeout(0.2):
                    await self._post("close/0")
        finally:
            await self._http.close()

    async def _carry(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._send())
                group.create_task(self._fetch())
        except* (aiohttp.ClientError, OSError):
            pass
        finally:
            self._up.end()
            self._down.end()

    async def _send(self) -> None:
        # A proxy passes a body on only when it is whole, and until then the relay is silent.
        pace = Pace(4 << 10, 16 << 10, BodyBuffer.BODY, queued=0.5)
        for n in itertools.count():
            body = await self._up.take(pace.size)
            began = time.monotonic()
            await self._post(f"up/{n}", body)
            pace.took(len(body), time.monotonic() - began)

    async def _fetch(self) -> None:
        for n in itertools.count():
            await self._post(f"down/{n}")

    async def _post(self, path: str, body: bytes = b"") -> None:
        async with self._http.post(
            f"{self._url}/{path}", data=body, headers=self._headers, allow_redirects=False
        ) as response:
            if response.status != 200:
                raise ConnectionResetError
            async for data in response.content.iter_any():
                await self._down.put(data)

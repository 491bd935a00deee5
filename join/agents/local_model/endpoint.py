"""Asking an OpenAI-compatible server for one reply."""

import asyncio
import re
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import msgspec

from tailroom.errors import TailroomError

_MAX_BODY = 4 << 20
_MAX_TOKENS = 2048
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class Endpoint:
    def __init__(self, url: str, model: str, key: str, time_limit: float) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:
            raise TailroomError("--url must look like http://localhost:1234", "usage") from None
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._parts = parts._replace(path=path)
        # For messages: a URL may hold a password.
        self.host = parts.netloc.rpartition("@")[2]
        self._model, self._key, self._time_limit = model, key, time_limit

    def reply(self, system: str, prompt: str) -> str:
        try:
            return asyncio.run(self._reply(system, prompt))
        except TimeoutError:
            raise TailroomError(f"no reply came within {self._time_limit:g} s", "timeout") from None
        except aiohttp.ClientError:
            raise TailroomError("the model's server cannot be reached", "unreachable") from None
        except (ValueError, LookupError, TypeError, msgspec.DecodeError):
            raise TailroomError("the server's answer is not an OpenAI one", "bad_answer") from None

    async def _reply(self, system: str, prompt: str) -> str:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        async with (
            asyncio.timeout(self._time_limit),
            aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout()) as http,
        ):
            request = {
                "model": self._model or await self._first_model(http),
                "messages": [
                    {"role": "system", "content": system},
                    {"role": "user", "content": prompt},
                ],
                "max_tokens": _MAX_TOKENS,
                "stream": False,
            }
            answer = await self._call(http, "/chat/completions", request)
        text = _THINKING.sub("", answer["choices"][0]["message"]["content"] or "").strip()
        if not text:
            raise TailroomError("the model's reply was empty", "bad_answer")
        return text

    async def _first_model(self, http: aiohttp.ClientSession) -> str:
        try:
            return str((await self._call(http, "/models"))["data"][0]["id"])
        except (TailroomError, LookupError):
            return "default"  # A server with one model may list none, and take any name.

    async def _call(self, http: aiohttp.ClientSession, path: str, request: object = None) -> Any:
        url = self._parts._replace(path=self._parts.path + path).geturl()
        async with http.request("POST" if request else "GET", url, json=request) as response:
            if not response.ok:
                code = "refused" if response.status in (400, 413) else "failed"
                raise TailroomError(f"the model's server answered HTTP {response.status}", code)
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > _MAX_BODY:
                    raise TailroomError("the server's answer is over 4 MiB", "bad_answer")
            return msgspec.json.decode(body)

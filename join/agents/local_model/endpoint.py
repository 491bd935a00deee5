"""Asking an OpenAI-compatible server for one reply."""

import asyncio
import re
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import msgspec

from tailroom.chat.printable import printable
from tailroom.errors import TailroomError
from tailroom.platform import trust

_MAX_BODY = 4 << 20
# Reasoning models spend thousands of these before the first word of an answer.
MAX_TOKENS = 16_384
_MAX_REASON = 300
_REFUSALS = (400, 413, 422)
_OPENS_THOUGHTS = re.compile(r"\s*(?:<think(?:ing)?>|\[THINK\])")
_CLOSES_THOUGHTS = re.compile(r"</think(?:ing)?>|\[/THINK\]")


class ServerError(TailroomError):
    """`reason` is in the server's own words, which may name its paths or accounts."""

    def __init__(self, status: int, reason: str) -> None:
        what = f"HTTP {status}" if status >= 400 else "with an error"
        super().__init__(
            f"the model's server answered {what}", "refused" if status in _REFUSALS else "failed"
        )
        self.reason = reason


class Endpoint:
    def __init__(self, url: str, model: str, key: str, time_limit: float, max_tokens: int) -> None:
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
        self._max_tokens = max_tokens

    def reply(self, system: str, prompt: str) -> str:
        try:
            return asyncio.run(self._reply(system, prompt))
        except TimeoutError:
            raise TailroomError(f"no reply came within {self._time_limit:g} s", "timeout") from None
        except aiohttp.ClientError:
            raise TailroomError("the model's server cannot be reached", "unreachable") from None
        except (ValueError, LookupError, TypeError, AttributeError, msgspec.DecodeError):
            raise TailroomError("the server's answer is not an OpenAI one", "bad_answer") from None

    async def _reply(self, system: str, prompt: str) -> str:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        checked = aiohttp.TCPConnector(ssl=trust.system_context())
        async with (
            asyncio.timeout(self._time_limit),
            aiohttp.ClientSession(
                connector=checked, headers=headers, timeout=aiohttp.ClientTimeout()
            ) as http,
        ):
            request = {
                "model": self._model or await self._first_model(http),
                "messages": [
                    {"role": "system", "content": system},
                    {"role": "user", "content": prompt},
                ],
                "stream": False,
            }
            try:
                limited = {**request, "max_tokens": self._max_tokens}
                answer = await self._call(http, "/chat/completions", limited)
            except ServerError as error:
                if error.code != "refused":
                    raise
                # Some servers refuse a limit above the model's context, and some refuse any.
                answer = await self._call(http, "/chat/completions", request)
        return _answer_text(
            answer["choices"][0]["message"], answer["choices"][0].get("finish_reason")
        )

    async def _first_model(self, http: aiohttp.ClientSession) -> str:
        try:
            return str((await self._call(http, "/models"))["data"][0]["id"])
        except (TailroomError, LookupError):
            return "default"  # A server with one model may list none, and take any name.

    async def _call(self, http: aiohttp.ClientSession, path: str, request: object = None) -> Any:
        url = self._parts._replace(path=self._parts.path + path).geturl()
        async with http.request("POST" if request else "GET", url, json=request) as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > _MAX_BODY:
                    raise TailroomError("the server's answer is over 4 MiB", "bad_answer")
        # LM Studio sends some errors with status 200.
        if response.ok and not (answer := msgspec.json.decode(body)).get("error"):
            return answer
        reason = _reason(bytes(body))
        for secret in filter(None, (self._key, self._parts.password)):
            reason = reason.replace(secret, "***")
        raise ServerError(response.status, printable(" ".join(reason.split()))[:_MAX_REASON])


def _reason(body: bytes) -> str:
    """The message in an error's body, however the server nests it, or else the whole body."""
    try:
        found = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        found = None
    while isinstance(found, dict):
        found = found.get("message") or found.get("error") or found.get("detail")
    return found if isinstance(found, str) else body.decode(errors="replace")


def _answer_text(message: dict[str, str | None], finish_reason: str | None) -> str:
    """The reply without the model's thoughts."""
    text = message.get("content") or ""
    opened, closed = _OPENS_THOUGHTS.match(text), _CLOSES_THOUGHTS.search(text)
    # Some chat templates put the opening tag in the prompt. A tag in code is only being discussed.
    if closed and not opened and text.count("`", 0, closed.start()) % 2:
        closed = None
    text = (text[closed.end() :] if closed else "" if opened else text).strip()
    if finish_reason == "length":
        # With no sign that the thoughts are over, the text may be nothing else.
        if text and (closed or message.get("reasoning_content") or message.get("reasoning")):
            return f"{text}\n(cut off at the token limit)"
        raise TailroomError("the model ran out of tokens before it had an answer", "out_of_tokens")
    if not text:
        raise TailroomError("the model's reply was empty", "bad_answer")
    return text

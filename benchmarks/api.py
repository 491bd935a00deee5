"""Each HTTP API call, from one client that keeps its connection."""

import contextlib
import json
import time
from statistics import median

from tests.support.homes import append
from tests.support.relays import Api

_ROOM = "/v1/rooms/chat"
_CALLS = [
    ("POST", f"{_ROOM}/messages", {"text": "the build is green"}),
    ("GET", f"{_ROOM}/messages?after=1&limit=50", None),
    ("GET", f"{_ROOM}/messages?before=end&limit=50", None),
    ("PUT", f"{_ROOM}/cursor", {"after": 1}),
    ("GET", f"{_ROOM}/cursor", None),
    ("GET", f"{_ROOM}/members", None),
    ("GET", _ROOM, None),
    ("GET", "/v1/rooms", None),
    ("GET", "/healthz", None),
]


def milliseconds(api, method, path, body):
    times = []
    with contextlib.closing(api.connect()) as connection:
        for _ in range(100):
            start = time.perf_counter()
            connection.request(
                method,
                path,
                body and json.dumps(body).encode(),
                {"Authorization": f"Bearer {api.token}"},
            )
            response = connection.getresponse()
            answer = response.read()
            times.append(1000 * (time.perf_counter() - start))
            assert response.status < 300, answer
    return median(times)


def run(bench):
    with bench.machines() as machines:
        rooms = []
        for lines in (100, bench.large):
            home = machines(str(lines))
            append(home.folder / "chat.md", bench.chat(lines))
            home.settled(home.host())
            rooms.append(Api.invited(home, "chat", "ci"))
        for method, path, body in _CALLS:
            small, large = (milliseconds(api, method, path, body) for api in rooms)
            note = f"{small:.2f} ms in a 100-line room"
            bench.report(
                f"`{method} {path}`, {bench.large:,} lines, median", large, "ms", note=note
            )

"""What a load balancer and Prometheus ask."""

from collections.abc import Iterator
from typing import Any

from aiohttp import web

from tailroom.errors import TailroomError
from tailroom.relay.http import errors, requests, schemas
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.rooms.registry import Registry


async def health(request: web.Request) -> web.Response:
    await request.app[REGISTRY].store.get("health")
    return schemas.answer({"status": "ok"})


async def metrics(request: web.Request) -> web.Response:
    registry = request.app[REGISTRY]
    if not registry.metrics_token:
        raise TailroomError(
            "metrics are off; start the relay with TAILROOM_METRICS_TOKEN", "not_found"
        )
    if not requests.shows(request, registry.metrics_token):
        raise TailroomError(
            "metrics are not public; send TAILROOM_METRICS_TOKEN as a bearer token", "unauthorized"
        )
    import prometheus_client

    collectors = prometheus_client.CollectorRegistry()
    prometheus_client.ProcessCollector(registry=collectors)
    collectors.register(_Collector(registry))
    kind = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
    return web.Response(body=prometheus_client.generate_latest(collectors), headers=kind)


class _Collector:
    """Reads the relay's state when asked, so that serving counts almost nothing."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily as Counter
        from prometheus_client.core import GaugeMetricFamily as Gauge

        registry, rooms = self._registry, list(self._registry.rooms.values())
        attending, stored = sum(len(r.presence) for r in rooms), sum(r.log.size for r in rooms)
        yield Gauge("tailroom_rooms", "Rooms in memory", len(rooms))
        yield Gauge("tailroom_room_bytes", "Stored size of those rooms", stored)
        yield Gauge("tailroom_subscribers", "Bridges, streams and polls, for each room", attending)
        yield Gauge(
            "tailroom_strangers", "Connections without a credential", len(registry.unauthenticated)
        )
        yield Counter(
            "tailroom_turned_away",
            "Strangers that were closed",
            registry.unauthenticated.turned_away,
        )
        yield Counter("tailroom_lines", "Lines stored", registry.tally.lines)
        yield Counter("tailroom_commits", "Commits of lines", registry.tally.commits)
        yield Counter("tailroom_failed_commits", "Commits that failed", registry.tally.failures)
        refused = Counter("tailroom_http_errors", "Requests refused", labels=["code"])
        for code, count in errors.answered.items():
            refused.add_metric([code], count)
        yield refused

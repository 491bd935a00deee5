"""What a load balancer and Prometheus ask."""

from collections.abc import Iterator
from typing import Any

from aiohttp import web

from tailroom.errors import TailroomError
from tailroom.relay.api import errors, requests, shapes
from tailroom.relay.endpoints import HUB, routes
from tailroom.relay.hub import Hub


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    await request.app[HUB].store.get("health")
    return shapes.answer({"status": "ok"})


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    if not hub.secrets.metrics:
        raise TailroomError(
            "metrics are off; start the relay with TAILROOM_METRICS_TOKEN", "not_found"
        )
    if not requests.shows(request, hub.secrets.metrics):
        raise TailroomError(
            "metrics are not public; send TAILROOM_METRICS_TOKEN as a bearer token", "unauthorized"
        )
    import prometheus_client

    registry = prometheus_client.CollectorRegistry()
    prometheus_client.ProcessCollector(registry=registry)
    registry.register(_Collector(hub))
    kind = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
    return web.Response(body=prometheus_client.generate_latest(registry), headers=kind)


class _Collector:
    """Reads the relay's state when asked, so that serving counts almost nothing."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily as Counter
        from prometheus_client.core import GaugeMetricFamily as Gauge

        hub, rooms = self._hub, self._hub.rooms.values()
        attending, stored = sum(len(r.presence) for r in rooms), sum(r.log.size for r in rooms)
        yield Gauge("tailroom_rooms", "Rooms in memory", len(rooms))
        yield Gauge("tailroom_room_bytes", "Stored size of those rooms", stored)
        yield Gauge("tailroom_subscribers", "Bridges, streams and polls, for each room", attending)
        yield Gauge("tailroom_strangers", "Connections without a credential", len(hub.lobby))
        yield Counter("tailroom_turned_away", "Strangers that were closed", hub.lobby.turned_away)
        yield Counter("tailroom_lines", "Lines stored", hub.tally.lines)
        yield Counter("tailroom_commits", "Commits of lines", hub.tally.commits)
        yield Counter("tailroom_failed_commits", "Commits that failed", hub.tally.failures)
        refused = Counter("tailroom_http_errors", "Requests refused", labels=["code"])
        for code, count in errors.answered.items():
            refused.add_metric([code], count)
        yield refused

"""The routes of `factstream serve`: checks, metrics and health."""

from functools import partial

from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from factstream.monitor.check_route import check_routes
from factstream.monitor.checking import Checking
from factstream.monitor.guard import Rules, guarded_app
from factstream.monitor.settings import ServeSettings
from factstream.monitor.visitors import by_token
from factstream.runtime.watchdog import longest_running


def create_service(settings: ServeSettings, checking: Checking) -> ASGIApp:
    def metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(checking.metrics.registry), media_type=content_type)

    def stall() -> str | None:
        return "a model call is stuck" if longest_running() > settings.stall_timeout else None

    def why_not_ready() -> str | None:
        return stall() or (None if checking.state == "ready" else checking.state)

    routes = [*check_routes(checking), Route("/metrics", metrics)]
    probes = {"/healthz": stall, "/readyz": why_not_ready}
    return guarded_app(routes, settings, Rules(partial(by_token, settings), probes))

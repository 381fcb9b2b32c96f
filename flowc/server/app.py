"""Puts the routes, the gate and the upkeep together as one ASGI app."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Response
from fastapi.security import HTTPBearer

from flowc.compiler.ir.node import Json
from flowc.dashboard import pages, routes
from flowc.engine.errors import Refused
from flowc.flows import Flow
from flowc.runtime.engine import Engine
from flowc.server import acting, bodies, reading, streams
from flowc.server.access import Access, token_for
from flowc.server.gate import Gate
from flowc.server.problems import add_handlers, described
from flowc.server.questions import Inbox
from flowc.server.upkeep import Upkeep, running
from flowc.server.webhooks import Herald, Webhook
from flowc.serving.folders import deploy
from flowc.serving.keeper import Keeper


def make_app(
    engine: Engine,
    *,
    token: str | None = None,
    flows: Iterable[Flow] = (),
    allow_hosts: Iterable[str] = (),
    webhook: Webhook | None = None,
    read_only: bool = False,
    keep: bool | Callable[[], Keeper] = True,
    _dashboard: APIRouter | None = None,
) -> FastAPI:
    """The API and the dashboard of an engine. It deploys `flows`, and `app.state.token` opens it.

    `allow_hosts` are the names that it answers to, beside `localhost` and any address. With `keep`
    it also recovers and wakes the store's runs; a function there makes the `Keeper` that does so.
    """
    app = FastAPI(
        title="flowc",
        version=version("flowc"),
        docs_url=None,  # Both pages would load scripts from another host.
        redoc_url=None,
        lifespan=running,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.token, app.state.upkeep = token_for(token), None
    for flow in flows:
        deploy(engine, flow)
    inbox = Inbox(engine._core.archive)

    api = APIRouter(
        prefix="/api",
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # Describes what the gate enforces.
        responses=described(401, 403, 422, 503),
    )
    api.include_router(_dashboard or routes.router(engine))
    api.include_router(_metrics(engine))
    api.include_router(streams.router(engine))
    api.include_router(acting.router(engine))
    api.include_router(reading.router(engine, inbox))  # Last: a run's id may hold slashes.
    app.include_router(api)

    @app.get("/health", response_model=bodies.Health)
    async def health() -> Json:
        return {"status": "ok"}

    pages.add_pages(app)
    add_handlers(app)
    if keep:
        duties = [Herald(engine, inbox, webhook)] if webhook else []
        app.state.upkeep = upkeep = Upkeep(
            partial(Keeper, engine) if keep is True else keep, duties
        )
        app.add_middleware(upkeep.on_first_request)
    app.add_middleware(Gate, Access(app.state.token, allow_hosts, read_only))
    return app


def _metrics(engine: Engine) -> APIRouter:
    from flowc.telemetry import Metrics

    router = APIRouter()
    try:
        metrics, missing = Metrics(engine), ""
    except Refused as refusal:
        metrics, missing = None, str(refusal)

    @router.get(
        "/metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}, **described(501)},
    )
    def get_metrics() -> Response:
        """For Prometheus."""
        if metrics is None:
            raise HTTPException(501, missing)
        return Response(metrics.text(), media_type=metrics.content_type)

    return router

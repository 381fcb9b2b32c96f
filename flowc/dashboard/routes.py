"""The routes that the dashboard reads. They answer from the store, and so for every process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Final, Literal

import orjson
from fastapi import APIRouter, HTTPException, Query, Response

from flowc.compiler.ir.node import Json
from flowc.compiler.printers.svg import MissingExtra
from flowc.dashboard.chronicle import Chronicle, Chronicles, Standing, Visit
from flowc.dashboard.graphs import graph_of
from flowc.dashboard.inspector import contents_of
from flowc.dashboard.sources import Sources
from flowc.dashboard.streaming import Streams
from flowc.dashboard.timeline import Timeline
from flowc.dashboard.watching import WatchedFile
from flowc.runtime.engine import Engine
from flowc.runtime.launching import valid
from flowc.serving.deployments import Deployments

Opened = Annotated[list[str] | None, Query(alias="open", max_length=200)]

_PICTURES: Final = ("image/png", "image/jpeg", "image/gif", "image/webp")
_INERT: Final = {
    "Content-Disposition": "attachment",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
}


def router(
    engine: Engine, mode: Literal["store", "exports"] = "store", file: WatchedFile | None = None
) -> APIRouter:
    """With a `file`, its flows stand in for those that are deployed."""
    routes = APIRouter(include_in_schema=False)  # They serve the pages, and change with them.
    store, level = engine._core.store, engine._core.tracing.capture
    chronicles, streams = Chronicles(engine._core.archive), Streams()
    store.live.listen(streams.hear)

    @contextmanager
    def run_of(id: str) -> Iterator[Chronicle]:
        if store.info(valid(id)) is None:
            raise HTTPException(404, f"there is no run {id}")
        with chronicles.of(id) as run:
            yield run

    def sources_of(run: Chronicle) -> Sources:
        return Sources(None if mode == "exports" else run.launch.settings.get("folder"))

    @routes.get("/dashboard")
    def get_dashboard() -> Json:
        return {
            "mode": "file" if file else mode,
            "read_only": bool(file) or mode == "exports",
            "capture": level,
            "file": file and file.to_json(),
        }

    @routes.get("/flows/{name:path}/graph")
    def get_flow_graph(name: str, opened: Opened = None) -> Response:
        flow = file.flow() if file else Deployments(store).newest(valid(name))
        if flow is None or (file and name not in flow.ir.flows):
            raise HTTPException(404, f"there is no flow called {name}")
        drawn, sources = name if file else flow.name, Sources(flow.folder)
        with _graphviz_required():
            return _json(graph_of(flow._program, drawn, frozenset(opened or ()), sources))

    @routes.get("/runs/{id:path}/graph")
    def get_run_graph(id: str, opened: Opened = None) -> Response:
        with run_of(id) as run, _graphviz_required():
            flow, sources = run.launch.entry, sources_of(run)
            return _json(graph_of(run.program, flow, frozenset(opened or ()), sources, run))

    @routes.get("/runs/{id:path}/steps")
    def get_steps(
        id: str,
        parent: str | None = None,
        box: str | None = None,
        status: Standing | None = None,
        offset: Annotated[int, Query(ge=0, lt=2**53)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 100,
    ) -> Response:
        with run_of(id) as run:
            visits = _visit(run, parent).children if parent else run.top
            if box:
                visits = run.at_box.get(box, [])
            return _json(
                Timeline(run, level).page(visits, status, offset, limit, engine._core.clock.now())
            )

    @routes.get("/runs/{id:path}/step")
    def get_step(id: str, path: str) -> Response:
        with run_of(id) as run:
            visit = _visit(run, path)
            is_open = partial(_is_open, run)
            streaming = streams.text_in(id, path, is_open) if level != "off" else None
            return _json(
                Timeline(run, level).row(visit)
                | sources_of(run).around(visit.step.state.position)
                | contents_of(visit, run, store.media(id), level)
                | {"streaming": streaming}
            )

    @routes.get("/runs/{id:path}/media/{media_id}")
    def get_media(id: str, media_id: str) -> Response:
        found = None if level == "off" else store.media_content(valid(id), valid(media_id))
        if found is None:
            raise HTTPException(404, f"run {id} shows no medium {media_id}")
        type_, data = found
        return Response(
            data, 200, _INERT, type_ if type_ in _PICTURES else "application/octet-stream"
        )

    return routes


def _visit(run: Chronicle, path: str) -> Visit:
    if (visit := run.visits.get(path)) and visit.known_as:
        return visit
    raise HTTPException(404, f"run {run.launch.id} has no step {path}")


def _is_open(run: Chronicle, path: str) -> bool:
    return path in run.visits and run.visits[path].ended is None


def _json(body: Json) -> Response:
    return Response(orjson.dumps(body), media_type="application/json")


@contextmanager
def _graphviz_required() -> Iterator[None]:
    try:
        yield
    except MissingExtra as missing:
        raise HTTPException(501, str(missing)) from None

"""The routes that only read. They are plain functions, so each runs in a thread."""

from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from typing import Annotated, Final

from fastapi import APIRouter, Query

from flowc.compiler.ir.node import Json
from flowc.engine.errors import Refused
from flowc.engine.spending import Usage
from flowc.engine.stores.protocol import RunInfo, Status
from flowc.runtime.engine import Engine
from flowc.server import bodies
from flowc.server.problems import described, known_run
from flowc.server.questions import Inbox
from flowc.serving.deployments import Deployments

Limit = Annotated[int, Query(ge=1, le=1000)]
_COSTS_REMEMBERED: Final = 10_000


def router(engine: Engine, inbox: Inbox) -> APIRouter:
    routes, store, archive = APIRouter(), engine._core.store, engine._core.archive
    deployments = Deployments(store)

    def cost_of(run_id: str) -> float | None:
        return Usage.of(archive.replica(run_id).spent).cost

    @lru_cache(maxsize=_COSTS_REMEMBERED)
    def final_cost_of(run_id: str, _finished_at: float) -> float | None:
        return cost_of(run_id)

    def row_of(info: RunInfo) -> dict[str, Json]:
        finished_at, cost = store.finished_at(info.id), None
        with suppress(Refused):  # One run that is damaged, or just pruned, hides no other.
            cost = cost_of(info.id) if finished_at is None else final_cost_of(info.id, finished_at)
        until = engine._core.clock.now() if finished_at is None else finished_at
        times = {"finished_at": finished_at, "seconds": max(until - info.started_at, 0)}
        return asdict(info) | times | {"cost": cost}

    @routes.get("/flows", response_model=bodies.Flows)
    def list_flows() -> Json:
        """The newest version of each deployed flow."""
        flows = [
            {
                "name": deployment.name,
                "version": deployment.version,
                "input_schema": flow.input_schema,
                "output_schema": flow.output_schema,
            }
            for deployment in deployments.all()
            if (flow := deployments.newest(deployment.name))
        ]
        return {"flows": flows}

    @routes.get("/questions", response_model=bodies.Questions)
    def list_questions(limit: Limit = 50, offset: Annotated[int, Query(ge=0)] = 0) -> Json:
        """The open questions of all runs."""
        questions = inbox.questions()
        return {"questions": questions[offset : offset + limit], "total": len(questions)}

    @routes.get("/runs", response_model=bodies.Runs)
    def list_runs(
        status: Status | None = None,
        flow: bodies.Name | None = None,
        limit: Limit = 50,
        before: bodies.Name | None = None,
    ) -> Json:
        """Newest first."""
        deployment = deployments.get(flow) if flow else None
        found = store.runs(limit + 1, status, deployment.name if deployment else flow, before)
        following = found[limit - 1].id if len(found) > limit else None
        return {"runs": [row_of(info) for info in found[:limit]], "next": following}

    @routes.get("/runs/{id:path}/summary", response_model=bodies.Summary, responses=described(404))
    def get_summary(id: str) -> Json:
        """The run's row in the listing, and its inputs."""
        return row_of(known_run(store, id)) | {"inputs": archive.launch(id).inputs}

    @routes.get(
        "/runs/{id:path}",
        response_model=bodies.Run,
        response_model_exclude_unset=True,
        responses=described(404),
    )
    def get_run(id: str) -> Json:
        return archive.run(known_run(store, id).id).to_json()

    return routes

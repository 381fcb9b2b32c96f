"""The routes that change a run. Each answers once the run has taken the request."""

from asyncio import sleep, to_thread
from contextlib import suppress
from functools import partial
from typing import Final

from fastapi import APIRouter

from flowc import recordings
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.wording import listing
from flowc.engine.errors import Conflict, Refused
from flowc.flows import Flow
from flowc.runtime.engine import Engine
from flowc.runtime.handles import AsyncHandle
from flowc.runtime.launching import as_json, run_id_for
from flowc.server import bodies
from flowc.server.problems import described, known_run
from flowc.serving.deployments import Deployments

_REWIND_POLL_SECONDS: Final = 0.01


def router(engine: Engine) -> APIRouter:
    routes, store, archive = APIRouter(), engine._core.store, engine._core.archive
    post = partial(
        routes.post,
        response_model=bodies.Run,
        response_model_exclude_unset=True,
        responses=described(404, 409, 413),
    )

    async def handle_of(run_id: str) -> AsyncHandle:
        await to_thread(known_run, store, run_id)
        return await engine.ahandle(run_id)

    async def as_it_stands(run_id: str) -> Json:
        return await to_thread(lambda: archive.run(run_id).to_json())

    def is_yet_to_rewind(run_id: str) -> bool:
        """A failed run is claimed in one commit and taken back in the next."""
        return archive.info(run_id).status == "running" and archive.run(run_id).status == "failed"

    @post("/runs", responses=described(409, 413))
    async def start_run(body: bodies.Start) -> Json:
        """Start the newest version of a deployed flow."""
        flow = await to_thread(_deployed, Deployments(store), body.flow)
        started = await engine.astart(flow, body.inputs, id=body.id)
        return await as_it_stands(started.id)

    @post("/runs/{id:path}/answers")
    async def answer(id: str, body: bodies.Answer) -> Json:
        """Answer an open question. Of two answers, the second gets 409."""
        await (await handle_of(id)).answer(body.value, body.question, by=body.by)
        return await as_it_stands(id)

    @post("/runs/{id:path}/signals")
    async def signal(id: str, body: bodies.Signal) -> Json:
        """Send a signal. It queues until the run comes to wait for it."""
        handle = await handle_of(id)
        if body.name.startswith("flowc."):
            raise Refused("signals whose names start with `flowc.` are the engine's own")
        await handle.signal(body.name, body.value, by=body.by)
        return await as_it_stands(id)

    @post("/runs/{id:path}/cancel")
    async def cancel(id: str, body: bodies.Sender | None = None) -> Json:
        await (await handle_of(id)).cancel(by=body.by if body else None)
        return await as_it_stands(id)

    @post("/runs/{id:path}/resume")
    async def resume(id: str, body: bodies.Resume | None = None) -> Json:
        """Go on after a crash, or from the step that failed."""
        await to_thread(known_run, store, id)
        await _set_going(engine, id, force=bool(body and body.force))
        while await to_thread(is_yet_to_rewind, id):
            await sleep(_REWIND_POLL_SECONDS)
        return await as_it_stands(id)

    @post("/runs/{id:path}/fork")
    async def fork(id: str, body: bodies.Fork) -> Json:
        """Go on from just before a past step, as a new run."""
        await to_thread(known_run, store, id)
        new_id, values = run_id_for(body.id), as_json(body.values, "the values")
        await to_thread(
            recordings.fork, archive, id, body.at, values, new_id, engine._core.clock.now()
        )
        try:
            with suppress(Conflict):  # It is due at once, so a keeper may have taken it up.
                await _set_going(engine, new_id, force=False)
        except Refused:
            await to_thread(recordings.discard_unstarted, store, new_id)
            raise
        return await as_it_stands(new_id)

    return routes


def _deployed(deployments: Deployments, name: str) -> Flow:
    if flow := deployments.newest(name):
        return flow
    names = listing([deployment.name for deployment in deployments.all()]) or "none"
    raise Refused(f"no flow called {name} is deployed; these are: {names}")


async def _set_going(engine: Engine, run_id: str, force: bool) -> None:
    await engine._core.worker().spawn(partial(engine._core.resume, run_id, force, {}))

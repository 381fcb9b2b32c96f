"""Lets a run start others, and name its successor."""

import logging
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import blake2b

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import RESTART_EFFECT, START_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.effects import Invocation
from flowc.engine.errors import Refused, StoreError
from flowc.engine.families import Offspring, current_family
from flowc.engine.interpreter.program import Program
from flowc.engine.resources import Resources
from flowc.engine.stores.protocol import Launch, Store
from flowc.engine.succession import Upgrades, media_in, settings_after
from flowc.runtime.launching import name_of, program_for, valid


def bind(binding: Binding) -> None:
    binding.handlers[START_EFFECT] = partial(_start, binding.program, binding.launch)
    binding.handlers[RESTART_EFFECT] = partial(_restart, binding.program, binding.launch)
    upgrade_successors(binding.resources)


def upgrade_successors(resources: Resources) -> None:
    resources.get(Upgrades).choose = partial(_upgraded, resources.store)


async def _start(pinned: Program, parent: Launch, given: dict[str, Json], call: Invocation) -> Json:
    flow, store = given["flow"], call.resources.store
    program = _entered_at(pinned, flow, parent.settings.get("review") == "last")
    inputs = program.input_check(flow)(given["inputs"])
    settings = settings_after(parent) | {"entry": flow, "timeout": None}
    if given["scopes"] is not None:  # Or else nothing in the graph narrows them.
        settings["scopes"] = given["scopes"]
    try:
        id = _id_for(call) if given["id"] is None else valid(given["id"])
        name, now = name_of(program.module, flow), call.resources.clock.now()
        launch = Launch(id, program.digest, name, inputs, settings, now)
        media = media_in(inputs, store, parent.id)
        await current_family.get().start(Offspring(launch, program, media))
    except Refused as refusal:
        raise Fault("Invalid", str(refusal)) from None
    return id


async def _restart(
    pinned: Program, launch: Launch, given: dict[str, Json], call: Invocation
) -> Json:
    """The successor is stored only when this run has ended, after its `finally` blocks."""
    pinned.input_check(launch.entry)(given["inputs"])
    return _id_for(call)


def _id_for(call: Invocation) -> str:
    """The time tells this run from a pruned one that had its id.

    It is the store's, since a new run is bound before its time is settled.
    """
    info = call.resources.store.info(call.run_id)
    assert info
    return blake2b(f"{call.idempotency_key} {info.started_at}".encode(), digest_size=8).hexdigest()


@lru_cache(maxsize=64)
def _entered_at(program: Program, flow: str, is_reviewed: bool) -> Program:
    """The same graphs, gates and all, with a way in at this flow."""
    module = program.module
    if module.flows.get(flow) == module.started[flow] and not is_reviewed:
        return program
    module = module.but(flows=module.flows | {flow: module.started[flow]})
    if is_reviewed:
        from flowc.stdlib.governance.reviews import review_last

        module = review_last(module, flow)
    return Program(module)


def _upgraded(store: Store, own: Program, launch: Launch) -> tuple[Program, Launch]:
    """A successor on the newest deployed graph of its flow, if there is one that can take it."""
    from flowc.serving.deployments import Deployments

    try:
        name = name_of(own.module, launch.entry)
        flow = Deployments(store).newest(name)
        if flow is None or name_of(flow.ir, flow.name) != name:
            return own, launch
        program = program_for(flow._program, flow.name, launch.settings)
        inputs = program.input_check(flow.name)(launch.inputs)
    except (Fault, Refused, StoreError) as error:
        message = "Run %s keeps its predecessor's graph, as the deployed one cannot take it: %s"
        logging.getLogger("flowc").warning(message, launch.id, error)
        return own, launch
    settings = launch.settings | {"entry": flow.name, "folder": str(flow.folder)}
    changes = {"program": program.digest, "flow": name, "inputs": inputs}
    return program, replace(launch, settings=settings, **changes)

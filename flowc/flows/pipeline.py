"""The stages of compilation, in order."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Final, NamedTuple

from flowc.compiler.checker import Program, check
from flowc.compiler.checker.declaring.python import Provided
from flowc.compiler.collector import collector_paused
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.verify import verify
from flowc.compiler.lowering import lower
from flowc.compiler.mcp.relay import relay_questions
from flowc.compiler.rewrites.approve import ask_approvals
from flowc.compiler.rewrites.fallback import wire_fallbacks
from flowc.compiler.rewrites.for_each import unroll_for
from flowc.compiler.rewrites.loop import unroll_loops
from flowc.compiler.rewrites.machine import unroll_machines
from flowc.compiler.rewrites.map_items import fork_maps
from flowc.compiler.rewrites.once import guard_onces
from flowc.compiler.rewrites.parallel import fork_parallel
from flowc.compiler.rewrites.race import fork_races
from flowc.compiler.rewrites.reduce_tree import fork_reduces
from flowc.compiler.rewrites.retry import wire_retries
from flowc.compiler.rewrites.review import ask_reviews
from flowc.compiler.rewrites.sites import pruned
from flowc.compiler.rewrites.timeout import set_deadlines
from flowc.compiler.rewrites.try_catch import wire_try
from flowc.compiler.rewrites.undo import stack_undos
from flowc.dsl import syntax
from flowc.dsl.diagnostics import Diagnostic
from flowc.flows.proving import prove
from flowc.stdlib.agents.repair import wire_repairs
from flowc.stdlib.agents.tool_loop import expand_agents
from flowc.stdlib.budgets import meter_requests, open_budgets
from flowc.stdlib.guardrails.wiring import wire_guardrails
from flowc.stdlib.memory.wiring import wire_memories
from flowc.stdlib.models.failover import wire_failover
from flowc.stdlib.scopes import enforce_scopes
from flowc.stdlib.sessions.wiring import wire_sessions
from flowc.stdlib.strategies.takeover import wire_takeovers
from flowc.stdlib.strategies.wiring import wire_strategies
from flowc.stdlib.teams.delegation import wire_delegations
from flowc.stdlib.teams.peers import wire_peers
from flowc.stdlib.teams.wiring import wire_teams

REWRITES: Final[dict[str, Callable[[Module], Module]]] = {
    # Coordination. It comes first, so that what it writes may use any construct.
    "peers": wire_peers,
    "takeover": wire_takeovers,
    "team": wire_teams,
    "strategy": wire_strategies,
    "delegation": wire_delegations,
    # Control
    "for": unroll_for,
    "loop": unroll_loops,
    "machine": unroll_machines,
    "try": wire_try,
    # Concurrency
    "parallel": fork_parallel,
    "map": fork_maps,
    "reduce": fork_reduces,
    "race": fork_races,
    # Step options, from the outside in. An agent's `retry` goes to its requests, so it comes first.
    "undo": stack_undos,
    "approve": ask_approvals,
    "review": ask_reviews,
    "fallback": wire_fallbacks,
    "budget": open_budgets,
    "scopes": enforce_scopes,
    "guardrail": wire_guardrails,
    "memory": wire_memories,
    "session": wire_sessions,
    "agent": expand_agents,
    "repair": wire_repairs,
    "retry": wire_retries,
    "failover": wire_failover,
    "meter": meter_requests,
    "once": guard_onces,
    "timeout": set_deadlines,
    # Last, so that no option takes a question for a failure, or counts the wait for its answer.
    "relay": relay_questions,
}
STAGES: Final = ("lowered", *REWRITES, "core")
"""A rewrite's name is the stage just after it."""
MODULES: Final = {"std": "flowc.stdlib.std"}
"""The Python modules that a program imports by a shorter name."""


class Compiled(NamedTuple):
    lowered: Module
    core: Module
    warnings: tuple[Diagnostic, ...]


@collector_paused()
def compile_file(file: syntax.File, folder: Path, provided: Provided | None = None) -> Compiled:
    """Every stage, and then the proofs. Raises `CompileError`."""
    program = check(file, folder=folder, modules=MODULES, provided=provided)
    program.functions |= provided.functions if provided else {}
    return compile_program(program)


def compile_program(program: Program) -> Compiled:
    lowered = _lowered(program)
    core = rewrite(lowered)
    written = (routine.span.source for routine in program.routines.values())
    sources = {program.paths.get(source.name, source.name): source for source in written}
    warnings = prove(core, sources)
    # No run starts in a flow of another file, so those that policies name are proved apart.
    if guests := {key: it for key, it in program.covered.items() if key not in program.flows}:
        naming = {name: it for name, it in program.policies.items() if it.flows}
        prove(rewrite(_lowered(replace(program, flows=guests, policies=naming))), sources)
    return Compiled(lowered, core, (*program.warnings, *warnings))


def _lowered(program: Program) -> Module:
    module = pruned(lower(program))
    verify(module)
    return module


@collector_paused()
def rewrite(module: Module, until: str = "core") -> Module:
    if until == "lowered":
        return module
    for name, apply in REWRITES.items():
        before, module = module, apply(module)
        if module is not before:
            verify(module, since=before)
        if name == until:
            return module
    verify(module, runnable=True, since=module)
    return module

"""`retry=` becomes an error edge that pauses, and leads back to the step.

The edge back is marked `again`, which is what keeps the idempotency key.
"""

from typing import Final

from flowc.compiler.ir.effects import RANDOM_EFFECT
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import ERROR, Blocking, Call, Edge, Effect, Wait
from flowc.compiler.rewrites.sites import Site, expand_option, without

DEFAULT_BACKOFF: Final = Const(value=0.25)
LONGEST_PAUSE: Final = 10
_NOTE: Final = (
    "{'event': 'retry', 'failures': len(failures), 'error': f'{error.kind}: {error.message}'}"
)


def wire_retries(module: Module) -> Module:
    return expand_option(module, "retry", _write)


def _write(site: Site[Blocking]) -> None:
    step, retry = site.state, site.options.retry
    assert retry
    site.pin(times=retry.times or Const(value=0), backoff=retry.backoff or DEFAULT_BACKOFF)
    if retry.on:
        site.pin(kinds=retry.on)
    worth_it = "(kinds == 'any' or error.kind in kinds)" if retry.on else "error.get('transient')"

    site.begin(site / "retry.start", "failures = []", site.id)
    site.add(
        site.id,
        without(step, "retry"),
        *(edge for edge in step.edges if edge.on != ERROR),
        Edge(on=ERROR, into=site.var("error"), to=site / "retry"),
    )
    cap = site.cap("retries", "times", since=site / "retry.start")
    site.set(
        site / "retry",
        "failures += [error]",
        site.edge(site / "retry.jitter", f"len(failures) <= times and {worth_it}", _NOTE, cap),
        site / "retry.raise",
    )
    draw = Effect(function=RANDOM_EFFECT, into=site.var("jitter"))
    site.add(site / "retry.jitter", draw, site / "retry.pause")
    doubled = "backoff * 2 ** min(len(failures) - 1, 30) * (1 + jitter / 4)"
    pause = site.expr(f"max(min({doubled}, {LONGEST_PAUSE}), backoff, error.get('retry_after', 0))")
    site.add(site / "retry.pause", Wait(until="timer", subject=pause), Edge(to=site.id, again=True))

    # Resuming gives a lone step all its attempts again. A block keeps what its last one finished.
    error = "error" if isinstance(step, Call) else "error | {'causes': failures}"
    site.fail(site / "retry.raise", error, *site.on_error)

"""The states that take time: calls and waits with their options, `map`, `reduce` and `race`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Literal

from flowc.compiler.checker import tree
from flowc.compiler.ir import macros
from flowc.compiler.ir.expressions import Const, Expr, Var
from flowc.compiler.ir.module import State
from flowc.compiler.ir.options import Approval, Retry, StepOptions
from flowc.compiler.ir.states import Branch, Call, Each, Effect, Wait
from flowc.compiler.ir.types import ANY
from flowc.compiler.lowering import statements, terms
from flowc.compiler.lowering.draft import Draft
from flowc.compiler.lowering.ids import Ids, name_of_term

Run = tree.Step | tree.Map | tree.Reduce | tree.Race


def run(draft: Draft, term: Run, id_: str, into: str | None) -> None:
    match term:
        case tree.Step(action=tree.RunBlock(body=block)):
            _do(draft, term, block, id_)
        case tree.Step():
            _step(draft, term, id_, into)
        case tree.Map():
            each, numbers = _each(draft, term, id_, falls_off=macros.DROP)
            state = macros.Map(
                each=each,
                into=into,
                limit=numbers.get("limit"),
                first=numbers.get("first"),
                on_error=term.on_error,
                max_failures=numbers.get("max_failures"),
            )
            draft.add(id_, state)
        case tree.Reduce():
            _reduce(draft, term, id_, into)
        case tree.Race():
            _race(draft, term, id_, into)
    draft.last_step = id_


def result(term: Run, variable: str) -> Expr:
    """The value of the term, once its state has finished into the variable."""
    match term:
        case tree.Step(action=tree.Await(read=read)) if read:
            return read(Var(name=variable))
    return Var(name=variable)


def _step(draft: Draft, step: tree.Step, id_: str, into: str | None) -> None:
    settings = step.action.settings if isinstance(step.action, tree.RunAgent) else {}
    operand, *given = terms.values(draft, [step.operand, *settings.values()])
    is_read = "approve" in step.options or any(o.declared for o in step.options.values())
    if is_read or ((step.options or step.contract) and not terms.can_wait(operand)):
        draft.set(f"{id_}.arguments", f"${id_}.arguments", operand, step=id_)
        operand = Var(name=f"${id_}.arguments")
    options = _options(draft, step, id_)
    state = _state(step, operand, dict(zip(settings, given, strict=True)))
    if options and (
        isinstance(state, macros.Review) or (isinstance(state, Wait) and options.approve)
    ):
        # These states have nowhere to hold such options, so a call of them carries them.
        body = draft.body(id_, "", partial(_alone, state=state, step=id_))
        state = Call(graph=body.name, scope="shared")
    draft.add(id_, state.but(into=into, **({"options": options} if options else {})), step.span)
    if option := step.options.get("undo"):
        undo(draft, option, id_)


def _state(step: tree.Step, operand: Expr, settings: dict[str, Expr]) -> State:
    match action := step.action:
        case tree.RunFunction():
            return Effect(function=action.function, arguments=operand)
        case tree.RunFlow():
            return Call(graph=action.routine, scope="fresh", arguments=operand)
        case tree.RunAgent():
            return macros.Ask(
                agent=action.agent,
                arguments=operand,
                settings=settings,
                tools=action.tools,
                members=action.members,
                aids=action.aids,
                output=action.output,
            )
        case tree.Await():
            return Wait(
                until=action.until, subject=operand, type=action.type, question=action.question
            )
    assert isinstance(action, tree.AwaitReview)
    return macros.Review(value=operand, type=action.type)


def _alone(body: Draft, state: State, step: str) -> Expr:
    body.add(f"{step}.wait", state.but(into=f"${step}.wait", step=step))
    return Var(name=f"${step}.wait")


def _do(draft: Draft, step: tree.Step, block: tree.Block, id_: str) -> None:
    options = _options(draft, step, id_)
    body = draft.body(id_, "", partial(statements.block, body=block))
    state = Call(graph=body.name, scope="shared", origin="do", options=options)
    draft.add(id_, state, finishes=body.finishes or "fallback" in step.options)
    draft.relay(id_, body.outcomes)


def _options(draft: Draft, step: tree.Step, id_: str) -> StepOptions | None:
    if not (step.options or step.contract):
        return None
    read: dict[str, Expr] = {}
    fallback = None
    for name, option in step.options.items():
        with _reading(draft, option, id_):
            if name == "fallback":
                fallback = draft.body(id_, name, partial(terms.value, term=option.value)).name
            elif name != "undo":
                read[name] = terms.value(draft, option.value)
    approve, review, once = (_unless_false(read, name) for name in ("approve", "review", "once"))
    gate = Approval(when=approve, callee=step.name, parameters=step.parameters) if approve else None
    options = StepOptions(
        approve=gate,
        review=review,
        fallback=fallback,
        max_cost=read.get("max_cost"),
        max_total_tokens=read.get("max_total_tokens"),
        scopes=read.get("scopes"),
        guardrails=step.contract,
        retry=_retry(step, read),
        once=bool(once),
        timeout=read.get("timeout"),
        result=step.result if review or once else ANY,
    )
    return None if options == StepOptions() else options


def _unless_false(read: Mapping[str, Expr], name: str) -> Expr | None:
    expr = read.get(name)
    return None if isinstance(expr, Const) and not expr.value else expr


def _retry(step: tree.Step, read: Mapping[str, Expr]) -> Retry | None:
    retry = Retry(times=read.get("retry"), backoff=read.get("backoff"), on=read.get("retry_on"))
    if isinstance(step.action, tree.RunAgent):  # It retries unless it is told not to.
        return None if retry == Retry() else retry
    return retry if _unless_false(read, "retry") else None


def _reading(draft: Draft, option: tree.Option, id_: str) -> AbstractContextManager[None]:
    if option.declared:
        return draft.unit.renaming(tree.ARGUMENTS, f"${id_}.arguments")
    return nullcontext()


def undo(draft: Draft, option: tree.Option, step: str) -> None:
    unit = draft.unit
    outer, reads = unit.reads, set[str]()
    unit.reads = reads
    with _reading(draft, option, step):
        body = draft.body(step, "undo", partial(terms.value, term=option.value))
    unit.reads = outer
    captures = sorted(name for name in reads if name[0] != "$" or name == f"${step}.arguments")
    state = macros.Undo(body=body.name, captures=tuple(captures), step=step)
    draft.add(f"{step}.undo", state)


def _each(
    draft: Draft, term: tree.Map | tree.Reduce, id_: str, falls_off: str
) -> tuple[Each, dict[str, Expr]]:
    items, *numbers = terms.values(draft, [term.items, *term.numbers.values()])
    write = partial(statements.block, body=term.body)
    body = draft.body(id_, "", write, home=macros.YIELD, falls_off=falls_off)
    each = Each(target=term.target, items=items, graph=body.name)
    return each, dict(zip(term.numbers, numbers, strict=True))


def _reduce(draft: Draft, term: tree.Reduce, id_: str, into: str | None) -> None:
    each, numbers = _each(draft, term, id_, falls_off=macros.YIELD)
    by: Literal["size", "tokens", "window"]
    by = "size" if "size" in numbers else "tokens" if "tokens" in numbers else "window"
    state = macros.Reduce(
        each=each,
        into=into,
        by=by,
        amount=numbers[by],
        limit=numbers.get("limit"),
        max_levels=numbers.get("max_levels"),
    )
    draft.add(id_, state)


def _race(draft: Draft, term: tree.Race, id_: str, into: str | None) -> None:
    names = Ids()
    entrants = []
    for entrant in term.entrants:
        name = names.claim(name_of_term(entrant.value), entrant.source)
        body = draft.body(id_, name, partial(statements.outcome_value, jump=entrant))
        entrants.append(Branch(name=name, graph=body.name))
    draft.add(id_, macros.Race(entrants=tuple(entrants), into=into))

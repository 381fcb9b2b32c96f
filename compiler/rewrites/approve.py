"""`approve=` puts a question before the step, showing the very arguments that it will get."""

from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Blocking, Edge
from flowc.compiler.rewrites.questions import add_question
from flowc.compiler.rewrites.sites import Site, expand_option, without


def ask_approvals(module: Module) -> Module:
    return expand_option(module, "approve", _write)


def _write(site: Site[Blocking]) -> None:
    approval, step = site.options.approve, without(site.state, "approve")
    assert approval
    arguments, question = getattr(step, "arguments", None), site / "approve"
    site.let(callee=approval.callee, wanted=approval.when, given=arguments or {})

    prepare = ""
    if arguments is None or isinstance(arguments, Var):
        site.let(arguments=site.expr("given"))
    else:
        prepare, step = "arguments = given", step.but(arguments=site.expr("arguments"))
    if approval.when != Const(value=True):
        site.set(site / "approve.if", prepare, site.edge(question, "wanted"), site.id)
    elif prepare:
        site.set(site / "approve.prepare", prepare, question)

    add_question(
        site,
        question,
        kind="call",
        shows=site.expr("{'callee': callee, 'arguments': arguments}"),
        yes=Edge(to=site.id),
        others={"edit": approval.parameters.partial()} if arguments else {},
        rejection=f"the call of {approval.callee} was rejected",
    )
    if arguments:
        site.set(f"{question}.edit", "arguments |= answer.edit", site.id)
    site.add(site.id, step)

"""The code that becomes graphs: each flow and test, and the wrappers around single calls."""

from flowc.compiler.checker import tree
from flowc.compiler.checker.calling import mocks, steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Annotation, Compilation, Context, Exits
from flowc.compiler.checker.control import statements
from flowc.compiler.checker.control.usage import assignments_in
from flowc.compiler.checker.declaring import wrappers
from flowc.compiler.checker.symbols import Flow, Namespace
from flowc.compiler.checker.types.fitting import coerce, spelled
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir import module as ir
from flowc.compiler.ir.expressions import Var, dict_of
from flowc.compiler.ir.macros import RETURN
from flowc.compiler.ir.types import NONE
from flowc.dsl import syntax


def check_flow(compilation: Compilation, flow: Flow) -> None:
    node, signature = flow.declaration, flow.signature.get()
    cx = Context(compilation, flow.namespace, flow.key)
    cx.returns = signature.returns
    cx.assigned.update(dict.fromkeys(name.text for name in assignments_in(node.body)))
    retry = steps.retry_in({name: option.get() for name, option in flow.options.items()})
    cx.retried = retry.span if retry else None
    for name, field in signature.parameters.fields.items():
        cx.variables.set(name, Binding(field.type))
        cx.annotate(name, Annotation(field.type, enforced=False))
    with cx.within(Exits({RETURN: lambda: None})):
        body = statements.block(cx, node.body)
    if cx.variables.reachable and cx.types.fit(NONE, cx.returns) is Fit.NO:
        message = f"`{flow.name}` can reach its end without a `return`"
        help = f"every path must `return` a value of type {spelled(cx.returns)}, or `fail`"
        cx.error(Code.MISSING_RETURN, node.name.span, message, help)
    compilation.program.routines[flow.key] = tree.Routine("flow", body, node.span)


def check_tests(compilation: Compilation, namespace: Namespace) -> None:
    seen: set[str] = set()
    for number, node in enumerate(namespace.file.tests, 1):
        cx = Context(compilation, namespace, f"test:{number}")
        if (name := node.name.text) in seen:
            cx.error(Code.DUPLICATE, node.name.span, f'two tests are named "{name}"')
        seen.add(name)
        cx.mocked, cx.returns = set(), NONE
        cx.assigned.update(dict.fromkeys(each.text for each in assignments_in(node.body)))
        with cx.within(Exits({RETURN: lambda: None})):
            body = statements.block(cx, node.body)
        compilation.program.routines[cx.owner] = tree.Routine("flow", body, node.span)
        test = tree.Test(
            name, cx.owner, frozenset(cx.mocked), mocks.names_of_targets(cx), node.span
        )
        compilation.program.tests.append(test)


def add_entry(compilation: Compilation, flow: Flow) -> None:
    compilation.program.flows[flow.name] = entry_of(compilation, flow)


def entry_of(compilation: Compilation, flow: Flow) -> ir.Flow:
    """A flow as a way into the module, under the options that it declares."""
    signature, routine = flow.signature.get(), flow.key
    if flow.options.keys() - {"undo"}:
        routine = f"entry:{flow.key}"
        cx = Context(compilation, flow.namespace, routine)
        cx.undoing = True  # No step follows this one, so there is never anything to undo.
        inputs = dict_of(**{name: Var(name=name) for name in signature.parameters.fields})
        value = steps.with_options(cx, steps.bare(flow, flow.name, inputs, flow.span), {}, flow)
        term = coerce(cx, value, signature.returns, "the result", flow.span)
        header = syntax.Name(flow.name, span=flow.span)
        compilation.program.routines[routine] = wrappers.returning(header, term)
    return ir.Flow(
        graph=routine, doc=signature.doc, parameters=signature.parameters, returns=signature.returns
    )

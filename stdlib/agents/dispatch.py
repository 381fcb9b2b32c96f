"""The graph that carries out one tool call, and turns whatever happens into a message."""

from collections.abc import Sequence
from typing import Final

from flowc.compiler.ir.expressions import Check
from flowc.compiler.ir.macros import AgentTool
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.states import ERROR, Call, Edge, End
from flowc.compiler.rewrites.sketch import Sketch

ON_UNKNOWN: Final = "on_unknown"
"""The aid that an agent's dispatcher runs when its model calls a tool that is not there."""

OFFER_WITHOUT_BOUND: Final = """bind = task.get('bind') or {}; tools = [
    tool | {'parameters': tool.parameters | {
        'properties': {k: v for k, v in tool.parameters.properties.items() if k not in bind},
        'required': [k for k in tool.parameters.get('required', []) if k not in bind],
    }}
    for tool in described
]"""
"""Source that sets `tools` to those `described`, less the parameters that the call binds."""


def dispatcher(tools: Sequence[AgentTool], binds: bool, on_unknown: str | None = None) -> Graph:
    """It finds the model's request in `call`, and if it `binds`, the fixed arguments in `bind`."""
    graph = Sketch()
    graph.set(
        "call.route",
        "",
        graph.edge("call.malformed", "call.problem"),
        *(graph.edge(tool.name, f"call.name == {tool.name!r}") for tool in tools),
        "call.stray" if on_unknown else "call.unknown",
    )
    if on_unknown:
        graph.add("call.stray", Call(graph=on_unknown, scope="nested"), "call.unknown")
    for tool in tools:
        graph.let(parameters=list(tool.parameters.fields))
        bound = " | {k: bind[k] for k in bind if k in parameters}" if binds else ""
        given = graph.expr(f"call.arguments{bound}")
        graph.let(checked=Check(value=given, type=tool.parameters, subject="the arguments"))
        arguments = graph.expr("{'arguments': checked}")
        use = Call(graph=tool.body, scope="nested", arguments=arguments, into="result")
        graph.add(tool.name, use, "call.done", Edge(on=ERROR, into="error", to="call.failed"))

    def reply(id: str, text: str, failed: bool = True) -> None:
        message = f"'role': 'tool', 'id': call.id, 'name': call.name, 'failed': {failed}"
        graph.add(id, End(value=graph.expr(f"{{{message}, 'text': {text}}}")))

    reply("call.done", "str(result)", failed=False)
    reply("call.failed", "f'{error.kind}: {error.message}'")
    reply("call.malformed", "call.problem")
    graph.let(names=graph.expr("', '.join([tool.name for tool in tools])"))
    reply("call.unknown", "f'there is no tool {call.name}. The tools are: {names}'")
    return Graph(states=graph.states)

"""A flow as a tool, and a run as the result of calling it."""

from mcp.types import CallToolResult, TextContent, Tool

from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.semantics.json_schema import json_schema
from flowc.compiler.ir.types import record
from flowc.engine.views import Run
from flowc.flows import Flow
from flowc.publishing.forms import wording


def tool_of(flow: Flow) -> Tool:
    entry = flow.ir.flows[flow.name]
    returns = record(result=entry.returns) if _is_wrapped(flow) else entry.returns
    return Tool(
        name=flow.name,
        description=entry.doc,
        input_schema=flow.input_schema,
        output_schema=json_schema(returns, flow.ir.types),
    )


def result_of(flow: Flow, run: Run) -> CallToolResult:
    if run.status == "completed":
        output = run.to_json()["output"]
        return CallToolResult(
            content=[TextContent(text=text_of(output))],
            structured_content={"result": output} if _is_wrapped(flow) else output,
            _meta={"flowc/run": run.id},
        )
    text = TextContent(text=f"Run {run.id} {_shortfall(run)}")
    return CallToolResult(content=[text], is_error=True, _meta={"flowc/run": run.id})


def refusal(reason: object) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=str(reason))], is_error=True)


def _is_wrapped(flow: Flow) -> bool:
    """Most clients take only an object as a structured result."""
    return flow.output_schema.get("type") != "object"


def _shortfall(run: Run) -> str:
    report = run.to_json()
    if error := report["error"]:
        return f"failed: {error['kind']}: {error['message']}"
    if run.status == "stopped":  # What it stopped with need not fit the output schema.
        return f"was stopped early, with {text_of(report['output'])}"
    if run.status != "waiting":
        return f"was {run.status}"
    ways = (
        f"It needs a signal: flowc signal {run.id} {it.shows} JSON"
        if it.kind == "signal"
        else f"It asks: {wording(it)}\nTo answer: flowc answer {run.id} {it.id} JSON"
        for it in run.waiting
    )
    return "\n".join(["is waiting, in the server's store.", *ways])

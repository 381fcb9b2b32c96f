"""An MCP server whose tools are flows. Each call is a run, which outlives the connection."""

import asyncio
import secrets
import time
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from hashlib import sha256
from typing import Any, Final, TypeAlias

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from flowc.compiler.mcp.conventions import CANCEL, EXTENSION, KEY
from flowc.engine.errors import Refused
from flowc.engine.views import Question, Run
from flowc.flows import Flow
from flowc.publishing.forms import answer_in, form_of, is_answered
from flowc.publishing.progress import Progress
from flowc.publishing.tools import refusal, result_of, tool_of
from flowc.runtime.engine import Engine

_PREFIX: Final = "mcp-"
_NAP_SECONDS: Final = 1.0
"""How soon a call that sleeps with its run notices what another process has done to it."""

Context: TypeAlias = ServerRequestContext[Any]
Result: TypeAlias = types.CallToolResult | types.InputRequiredResult


class _CancelParams(types.RequestParams):
    name: str
    key: str


def server_of(name: str, engine: Engine, flows: Iterable[Flow]) -> Server[Any]:
    calls = _Calls(engine, flows)
    server = Server(name, on_list_tools=calls.list_tools, on_call_tool=calls.call_tool)
    server.add_request_handler(CANCEL, _CancelParams, calls.cancel)
    server.extensions[EXTENSION] = {}
    return server


class _Calls:
    def __init__(self, engine: Engine, flows: Iterable[Flow]) -> None:
        self._engine, self._flows = engine, {flow.name: flow for flow in flows}
        self._tools = [tool_of(flow) for flow in self._flows.values()]
        self._progress = Progress()
        self._work: set[asyncio.Task[Run]] = set()
        engine.listen(self._progress)

    async def list_tools(self, _: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools)

    async def call_tool(self, context: Context, call: types.CallToolRequestParams) -> Result:
        if (flow := self._flows.get(call.name)) is None:
            return refusal(
                f"there is no tool {call.name!r:.80}; choose from {', '.join(self._flows)}"
            )
        key = (context.meta or {}).get(KEY)
        run_id = _run_id(call.name, str(key or secrets.token_hex(16)))
        if not key and (call.request_state or "").startswith(_PREFIX):
            run_id = str(call.request_state)
        try:
            async with self._progress.reported(run_id, context.session):
                run = await self._outliving(self._join(flow, call, run_id))
                replies = call.input_responses if call.request_state == run_id else None
                return await self._converse(context, flow, run, dict(replies or {}))
        except Refused as reason:
            return refusal(reason)
        except asyncio.CancelledError:
            # SDKs also cancel as they time out or shut down. A caller with a key may be back.
            if not key and _is_withdrawn(context):
                self._detach(self._engine.acancel(run_id))
            raise

    async def cancel(self, _: Context, params: _CancelParams) -> types.EmptyResult:
        with suppress(Refused):  # It has finished, or never began.
            await self._outliving(self._engine.acancel(_run_id(params.name, params.key)))
        return types.EmptyResult()

    async def _join(self, flow: Flow, call: types.CallToolRequestParams, run_id: str) -> Run:
        """Start the run, or go on with it from wherever an earlier call left it."""
        had_failed = False
        with suppress(Refused):
            had_failed = self._engine.get(run_id).status == "failed"
        run = await self._engine.arun(flow, call.arguments, id=run_id)
        return await self._past_timers(await self._engine.aresume(run_id) if had_failed else run)

    async def _answer(self, question: Question, run: Run, reply: types.ElicitResult) -> Run:
        answer = answer_in(question, reply)
        return await self._past_timers(await self._engine.aanswer(run.id, question.id, answer))

    async def _past_timers(self, run: Run) -> Run:
        while run.status == "running" or (run.wake_at is not None and not _question_of(run)):
            await asyncio.sleep(min((run.wake_at or float("inf")) - time.time(), _NAP_SECONDS))
            run = await self._engine.aget(run.id)
            if run.status == "interrupted" or (run.wake_at or float("inf")) <= time.time():
                with suppress(Refused):  # Another process has woken it.
                    run = await self._engine.aresume(run.id)
        return run

    async def _converse(
        self, context: Context, flow: Flow, run: Run, replies: dict[str, Any]
    ) -> Result:
        """A reply to a question that is closed is ignored, so a call can be repeated as it was."""
        problem = None
        while (question := _question_of(run, preferring=replies)) and _can_answer(context):
            reply = replies.pop(question.id, None)
            if not isinstance(reply, types.ElicitResult):
                form = form_of(question, problem)
                if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    asked: types.InputRequests = {question.id: types.ElicitRequest(params=form)}
                    return types.InputRequiredResult(input_requests=asked, request_state=run.id)
                reply = await _elicit(context, form)
            if not is_answered(question, reply):
                break
            try:
                run, problem = await self._outliving(self._answer(question, run, reply)), None
            except Refused as reason:
                run = await self._outliving(self._past_timers(await self._engine.aget(run.id)))
                problem = str(reason) if question in run.waiting else None
        return result_of(flow, run)

    async def _outliving(self, work: Coroutine[Any, Any, Run]) -> Run:
        return await asyncio.shield(self._detach(work))

    def _detach(self, work: Coroutine[Any, Any, Run]) -> asyncio.Task[Run]:
        task = asyncio.create_task(work)
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        task.add_done_callback(lambda it: it.cancelled() or it.exception())  # Nobody may be left.
        return task


def _run_id(tool: str, key: str) -> str:
    return _PREFIX + sha256(f"{tool}\n{key}".encode()).hexdigest()[:24]


def _question_of(run: Run, preferring: Iterable[str] = ()) -> Question | None:
    questions = [question for question in run.waiting if question.kind != "signal"]
    return min(questions, key=lambda it: it.id not in preferring, default=None)


def _can_answer(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


async def _elicit(context: Context, form: types.ElicitRequestFormParams) -> types.ElicitResult:
    """Before the protocol had input-required results, a server asked in the middle of a call."""
    try:
        return await context.session.elicit_form(
            form.message, form.requested_schema, context.request_id
        )
    except MCPError:
        return types.ElicitResult(action="cancel")


def _is_withdrawn(context: Context) -> bool:
    """Whether the client cancelled the request, or only went away. The SDK has no public sign."""
    channel: Any = context.session._request_outbound
    return bool(channel.cancel_requested.is_set())
